from mvpipe.stages.job import run

run("fitting.gather", snakemake)
