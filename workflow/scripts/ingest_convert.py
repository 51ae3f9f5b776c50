from mvpipe.stages.job import run

run("ingest.convert", snakemake)
