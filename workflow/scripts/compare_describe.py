from mvpipe.stages.job import run

run("compare.describe", snakemake)
