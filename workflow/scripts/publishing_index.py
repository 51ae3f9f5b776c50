from mvpipe.stages import publishing

publishing.index(snakemake.input, snakemake.output[0])
