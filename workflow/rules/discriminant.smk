rule lda:
    """Save and describe the linear discriminant."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        study=rules.fit.output.study,
    output:
        model=FOLDER / "lda.json",
        chapter=chapter("lda"),
    log:
        LOGS / "lda.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("formats", kind="lda"),
    script:
        "../scripts/discriminant_describe.py"


rule qda:
    """Save and describe the quadratic discriminant."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        study=rules.fit.output.study,
    output:
        model=FOLDER / "qda.json",
        chapter=chapter("qda"),
    log:
        LOGS / "qda.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("formats", kind="qda"),
    script:
        "../scripts/discriminant_describe.py"


rule score:
    """Classify the rows of one shard, with and without each row in the fit."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        study=rules.fit.output.study,
    output:
        scores=FOLDER / "scores" / "part-{shard}.parquet",
        assessment=WORK / "assessment-{shard}.pickle",
    log:
        LOGS / "score-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    script:
        "../scripts/scoring_score.py"
