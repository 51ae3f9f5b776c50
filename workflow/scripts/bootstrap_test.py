from mvpipe.stages.job import run

run("bootstrap.test", snakemake)
