rule pca_project:
    """Principal-component scores of the rows of one shard."""
    input:
        manifest=rules.ingest.output.manifest,
        part=rules.ingest_shard.output.part,
        population=rules.fit_gather.output.population,
    output:
        scores=FOLDER / "pca" / "part-{shard}.parquet",
    log:
        LOGS / "pca_project-{shard}.log",
    conda:
        ENVIRONMENT
    threads: share
    resources:
        mem_mb=memory,
    params:
        settings=settings("pca"),
    script:
        "../scripts/pca_project.py"


rule pca:
    """Variances, loadings and plots of the principal components."""
    input:
        manifest=rules.ingest.output.manifest,
        population=rules.fit_gather.output.population,
        study=rules.fit.output.study,
    output:
        chapter=chapter("pca"),
    log:
        LOGS / "pca.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=settings("pca", "formats"),
    script:
        "../scripts/pca_describe.py"
