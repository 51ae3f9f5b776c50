from mvpipe.stages.job import run

run("bootstrap.resample", snakemake)
