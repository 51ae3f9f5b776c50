checkpoint ingest_plan:
    """Check the settings against the heads of the files, and split the rows into shards."""
    input:
        lambda wildcards: project.inputs(wildcards.analysis),
    output:
        outline=FOLDER / OUTLINE,
        plan=WORK / "plan.pickle",
    log:
        LOGS / "ingest_plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=settings(*INGEST_KEYS),
        stamp=lambda wildcards: project.stamp(wildcards.analysis),
    script:
        "../scripts/ingest_plan.py"


rule ingest_shard:
    """Validate and label the rows of one shard."""
    input:
        plan=rules.ingest_plan.output.plan,
    output:
        part=FOLDER / "catalog" / "part-{shard}.parquet",
        tally=WORK / "ingested-{shard}.pickle",
    log:
        LOGS / "ingest_shard-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
        runtime=minutes,
    script:
        "../scripts/ingest_convert.py"


rule ingest_quarantine:
    """List the invalid rows, each with its place and fault."""
    input:
        plan=rules.ingest_plan.output.plan,
        tallies=each_shard(rules.ingest_shard.output.tally),
    output:
        table=FOLDER / "invalid.csv",
    log:
        LOGS / "ingest_quarantine.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    script:
        "../scripts/ingest_quarantine.py"


rule ingest:
    """Check the catalog as a whole, and settle its features, classes and target."""
    input:
        plan=rules.ingest_plan.output.plan,
        tallies=each_shard(rules.ingest_shard.output.tally),
        parts=each_shard(rules.ingest_shard.output.part),
    output:
        manifest=WORK / "manifest.pickle",
    log:
        LOGS / "ingest.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        settings=settings("target", "angles"),
    script:
        "../scripts/ingest_gather.py"
