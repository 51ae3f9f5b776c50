from mvpipe.stages.job import run

run("survey.survey", snakemake)
