from mvpipe.stages.job import run

run("discriminant.describe", snakemake)
