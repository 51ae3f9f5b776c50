rule explore_survey:
    """Histograms and distances of the rows of one shard."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        population=rules.fit_gather.output.population,
    output:
        survey=WORK / "survey-{shard}.pickle",
    log:
        LOGS / "explore_survey-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    script:
        "../scripts/explore_survey.py"


rule explore:
    """Scatter matrix, histograms, correlations, Andrews curves and parallel coordinates."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        surveys=each_shard(rules.explore_survey.output.survey),
    output:
        chapter=chapter("explore"),
    log:
        LOGS / "explore.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("formats"),
    script:
        "../scripts/explore_describe.py"


rule mvn:
    """Normal fits of the classes, and tests of their means and shapes."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        surveys=each_shard(rules.explore_survey.output.survey),
    output:
        chapter=chapter("mvn"),
    log:
        LOGS / "mvn.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("covariance", "null_mean", "formats"),
    script:
        "../scripts/mvn_describe.py"
