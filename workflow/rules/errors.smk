rule bootstrap_resample:
    """Moments of every replicate in one shard."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        population=rules.fit_gather.output.population,
    output:
        sums=directory(WORK / "sums-{shard}"),
    log:
        LOGS / "bootstrap_resample-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    params:
        settings=settings("replicates"),
    script:
        "../scripts/bootstrap_resample.py"


rule bootstrap_refit:
    """Merge the shards into a fit for every replicate."""
    input:
        population=rules.fit_gather.output.population,
        sums=each_shard(rules.bootstrap_resample.output.sums),
    output:
        refits=directory(WORK / "refits"),
    log:
        LOGS / "bootstrap_refit.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
    params:
        settings=settings("replicates"),
    script:
        "../scripts/bootstrap_refit.py"


rule bootstrap:
    """Test every replicate on the rows of one shard that it left out."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        study=rules.fit.output.study,
        refits=rules.bootstrap_refit.output.refits,
    output:
        tally=WORK / "out_of_bag-{shard}.pickle",
    log:
        LOGS / "bootstrap-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    script:
        "../scripts/bootstrap_test.py"


rule errors:
    """Error rates by every estimate, with intervals."""
    input:
        manifest=rules.ingest.output.manifest,
        study=rules.fit.output.study,
        assessments=each_shard(rules.score.output.assessment),
        tallies=if_active("bootstrap", each_shard(rules.bootstrap.output.tally)),
    output:
        chapter=chapter("errors"),
    log:
        LOGS / "errors.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("formats"),
    script:
        "../scripts/errors_describe.py"


rule selection:
    """Purity against efficiency for the target class, and working points."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        study=rules.fit.output.study,
        assessments=each_shard(rules.score.output.assessment),
        surveys=each_shard(rules.explore_survey.output.survey),
    output:
        chapter=chapter("selection"),
    log:
        LOGS / "selection.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("selection", "formats"),
    script:
        "../scripts/selection_describe.py"


rule compare:
    """Other classifiers, on the same folds."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        study=rules.fit.output.study,
    output:
        chapter=chapter("compare"),
    log:
        LOGS / "compare.log",
    conda:
        ENVIRONMENT
    threads: cores
    resources:
        mem_mb=memory,
    params:
        settings=settings("compare", "formats"),
    script:
        "../scripts/compare_describe.py"
