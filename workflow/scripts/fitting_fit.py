from mvpipe.stages.job import run

run("fitting.fit", snakemake)
