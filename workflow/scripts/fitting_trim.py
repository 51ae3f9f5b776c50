from mvpipe.stages.job import run

run("fitting.trim", snakemake)
