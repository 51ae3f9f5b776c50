rule fit_count:
    """Moments and a sample of each class in one shard."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
    output:
        census=WORK / "census-{shard}.pickle",
    log:
        LOGS / "fit_count-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    params:
        settings=settings("seed"),
    script:
        "../scripts/fitting_count.py"


rule fit_gather:
    """Merge the shards' moments and samples."""
    input:
        censuses=each_shard(rules.fit_count.output.census),
    output:
        population=WORK / "population.pickle",
    log:
        LOGS / "fit_gather.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("seed"),
    script:
        "../scripts/fitting_gather.py"


rule fit_fence:
    """Find the robust ellipsoid of each class."""
    input:
        population=rules.fit_gather.output.population,
    output:
        trimming=WORK / "trimming.pickle",
    log:
        LOGS / "fit_fence.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
    script:
        "../scripts/fitting_fence.py"


rule fit_trim:
    """Moments of the rows of one shard that lie within the ellipsoids."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        trimming=rules.fit_fence.output.trimming,
    output:
        trimmed=WORK / "trimmed-{shard}.pickle",
    log:
        LOGS / "fit_trim-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    script:
        "../scripts/fitting_trim.py"


rule fit:
    """Fit LDA and QDA, to all rows and for each fold."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        trimming=if_active("fit_fence", rules.fit_fence.output.trimming),
        trimmed=if_active("fit_trim", each_shard(rules.fit_trim.output.trimmed)),
    output:
        study=WORK / "study.pickle",
    log:
        LOGS / "fit.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
    params:
        settings=settings("priors", "costs", "covariance", "shrinkage", "stepwise"),
    script:
        "../scripts/fitting_fit.py"
