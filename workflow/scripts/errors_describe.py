from mvpipe.stages.job import run

run("errors.describe", snakemake)
