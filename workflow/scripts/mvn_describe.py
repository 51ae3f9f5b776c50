from mvpipe.stages.job import run

run("mvn.describe", snakemake)
