from mvpipe.stages.job import run

run("ingest.plan", snakemake)
