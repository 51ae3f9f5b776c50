"""Every stage in turn, in this process: the workflow's results without its start-up costs."""

import json

from mvpipe.catalog import ingest
from mvpipe.config import Analysis
from mvpipe.stages import (
    bootstrap,
    compare,
    discriminant,
    errors,
    explore,
    fitting,
    halo,
    halo_search,
    mvn,
    pca,
    pca_scores,
    report,
    scoring,
    selection,
    store,
    survey,
)


def analyse(folder, **settings):
    """Run an analysis into `folder`, and return its summary."""
    analysis = Analysis.parse(settings)
    known = analysis.model_dump() | {"name": "test", "command": "mvpipe run"}
    known |= {"settings": analysis.model_dump(), "formats": analysis.figures.formats}
    known["replicates"] = analysis.bootstrap.replicates
    for name in ("catalog", "scores", "pca", "work"):
        (folder / name).mkdir(parents=True, exist_ok=True)

    plan = ingest.plan(analysis)
    shards = range(len(plan.shards))
    parts = [folder / "catalog" / f"part-{shard:05}.parquet" for shard in shards]
    tallies = [ingest.ingest_shard(plan, shard, parts[shard]) for shard in shards]
    known["manifest"] = folder / "work" / "manifest"
    manifest = ingest.gather(plan, tallies, parts, target=analysis.target, angles=analysis.angles)
    store.save(manifest, known["manifest"])

    def call(stage, **given):
        """With those of the known settings and files that the stage asks for."""
        wanted = stage.__code__.co_varnames[: stage.__code__.co_kwonlyargcount]
        stage(**{name: known[name] for name in wanted if name in known} | given)

    def once(stage, output):
        known[output] = folder / "work" / output
        call(stage)

    def scatter(stage, **outputs):
        """Each output's name maps to the folder for its files, or the name of their list."""
        files = {
            name: [
                (folder / to / part.name)
                if (folder / to).is_dir()
                else folder / "work" / f"{name}-{part.name}"
                for part in parts
            ]
            for name, to in outputs.items()
        }
        for shard in shards:
            call(stage, shard=shard, part=parts[shard], **{n: f[shard] for n, f in files.items()})
        known.update(
            {to: files[name] for name, to in outputs.items() if not (folder / to).is_dir()}
        )

    def chapter(stage, name, **given):
        known.setdefault("chapters", []).append(folder / "work" / name)
        call(stage, chapter=known["chapters"][-1], **given)

    scatter(fitting.count, census="censuses")
    once(fitting.gather, "population")
    if analysis.robust:
        once(fitting.fence, "trimming")
        scatter(fitting.trim, trimmed="trimmed")
    once(fitting.fit, "study")
    scatter(survey.survey, survey="surveys")
    scatter(scoring.score, scores="scores", assessment="assessments")
    if known["replicates"] and store.load(known["study"]).closed_form:
        scatter(bootstrap.resample, sums="sums")
        once(bootstrap.refit, "refits")
        scatter(bootstrap.test, tally="tallies")
    scatter(halo_search.search, candidates="candidates", find="finds")
    scatter(pca_scores.project, scores="pca")

    chapter(explore.describe, "explore")
    chapter(mvn.describe, "mvn")
    for kind in ("lda", "qda"):
        chapter(discriminant.describe, kind, kind=kind, model=folder / f"{kind}.json")
    chapter(errors.describe, "errors")
    chapter(selection.describe, "selection")
    if analysis.compare:
        chapter(compare.describe, "compare")
    chapter(halo.describe, "halo", table=folder / "halo.csv")
    chapter(pca.describe, "pca")
    outputs = {"report": folder / "report.html", "summary": folder / "summary.json"}
    call(report.write, chapter=folder / "work" / "report", **outputs)
    return json.loads(outputs["summary"].read_text())
