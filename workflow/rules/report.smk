rule report:
    """Put the chapters together, under the findings."""
    input:
        manifest=rules.ingest.output.manifest,
        study=rules.fit.output.study,
        chapters=chapters,
    output:
        report=WORK / "report.html",
        summary=WORK / "summary.json",
        chapter=chapter("report"),
    log:
        LOGS / "report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=provenance,
    script:
        "../scripts/report_write.py"


rule publish:
    """Copy out the figures and tables and, last of all, the report."""
    input:
        lambda wildcards: products(wildcards.analysis),
        chapters=when_planned(lambda w: [*chapters(w), rules.report.output.chapter]),
        page=when_planned(lambda w: rules.report.output.report),
        numbers=when_planned(lambda w: rules.report.output.summary),
    output:
        summary=FOLDER / "summary.json",
        report=report(FOLDER / "report.html", "../report/publish.rst", category="{analysis}"),
    log:
        LOGS / "publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory,
    params:
        settings=publication,
    script:
        "../scripts/publishing_publish.py"


rule index:
    """One page that links to the reports of several analyses."""
    input:
        REPORTS,
    output:
        project.root / "index.html",
    log:
        STATE / "index.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=200,
    script:
        "../scripts/publishing_index.py"
