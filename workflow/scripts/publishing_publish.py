from mvpipe.stages.job import run

run("publishing.publish", snakemake)
