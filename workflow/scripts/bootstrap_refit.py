from mvpipe.stages.job import run

run("bootstrap.refit", snakemake)
