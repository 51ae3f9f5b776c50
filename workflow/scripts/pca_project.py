from mvpipe.stages.job import run

run("pca_scores.project", snakemake)
