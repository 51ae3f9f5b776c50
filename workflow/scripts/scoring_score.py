from mvpipe.stages.job import run

run("scoring.score", snakemake)
