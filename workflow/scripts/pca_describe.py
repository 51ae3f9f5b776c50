from mvpipe.stages.job import run

run("pca.describe", snakemake)
