from mvpipe.stages.job import run

run("ingest.gather", snakemake)
