from mvpipe.stages.job import run

run("fitting.fence", snakemake)
