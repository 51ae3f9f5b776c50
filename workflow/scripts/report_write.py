from mvpipe.stages.job import run

run("report.write", snakemake)
