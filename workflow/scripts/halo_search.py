from mvpipe.stages.job import run

run("halo.search", snakemake)
