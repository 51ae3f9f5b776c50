from mvpipe.stages.job import run

run("ingest.quarantine", snakemake)
