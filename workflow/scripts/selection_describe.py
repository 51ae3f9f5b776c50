from mvpipe.stages.job import run

run("selection.describe", snakemake)
