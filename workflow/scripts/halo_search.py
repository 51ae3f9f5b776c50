from mvpipe.stages.job import run

run("halo_search.search", snakemake)
