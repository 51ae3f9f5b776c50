from mvpipe.stages.job import run

run("explore.describe", snakemake)
