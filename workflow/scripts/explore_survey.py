from mvpipe.stages.job import run

run("explore.survey", snakemake)
