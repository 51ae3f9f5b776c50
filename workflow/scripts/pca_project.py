from mvpipe.stages.job import run

run("pca.project", snakemake)
