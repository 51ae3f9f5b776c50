from mvpipe.stages.job import run

run("fitting.count", snakemake)
