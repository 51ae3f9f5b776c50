from mvpipe.stages.job import run

run("halo.describe", snakemake)
