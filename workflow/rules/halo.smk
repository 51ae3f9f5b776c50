rule halo_search:
    """Find the rows of one shard that may belong with the target class."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        study=rules.fit.output.study,
        refits=if_active("bootstrap_refit", rules.bootstrap_refit.output.refits),
    output:
        candidates=WORK / "candidates-{shard}.parquet",
        find=WORK / "find-{shard}.pickle",
    log:
        LOGS / "halo_search-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    params:
        settings=settings("halo"),
    script:
        "../scripts/halo_search.py"


rule halo:
    """List the halo, nearest first, and draw it beside the members."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        study=rules.fit.output.study,
        candidates=each_shard(rules.halo_search.output.candidates),
        finds=each_shard(rules.halo_search.output.find),
    output:
        table=FOLDER / "halo.csv",
        chapter=chapter("halo"),
    log:
        LOGS / "halo.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("halo", "formats"),
    script:
        "../scripts/halo_describe.py"
