# The paths and functions that the rules share.

import os
import re
import shlex
import sys

from mvpipe.stages.project import INGEST_KEYS, OUTLINE, STATE, Outline, Project

project = Project.open(workflow, config)

# Snakemake takes these two paths for a pattern and for shell code, wherever mvpipe is installed.
ENVIRONMENT = workflow.current_basedir.join("../envs/inherit.yaml").get_path_or_uri(
    secret_free=True
)
ENVIRONMENT = ENVIRONMENT.replace("{", "{{").replace("}", "}}")
if re.search(r"[^\w./+-]", sys.executable) and os.path.exists(sys.executable):
    sys.executable = shlex.quote(sys.executable)

FOLDER = project.root / "{analysis}"
WORK = FOLDER / "work"
LOGS = FOLDER / "logs"
REPORTS = [project.root / analysis / "report.html" for analysis in project.names]


wildcard_constraints:
    analysis="|".join(map(re.escape, project.names)),
    shard=r"\d+",


def settings(*keys, **constants):
    """Only these settings, so that a change to another leaves the rule's outputs alone.

    They make one parameter, since Snakemake compares parameters without their names.
    """

    def choose(wildcards):
        values = project[wildcards.analysis].model_dump()
        values |= values["figures"] | values["bootstrap"]
        return {key: values[key] for key in keys} | constants

    return choose


def provenance(wildcards):
    return {
        "name": project.names[wildcards.analysis],
        "settings": project[wildcards.analysis].model_dump(),
        "command": project.command(wildcards.analysis),
    }


def publication(wildcards):
    return {"config": project.alone(wildcards.analysis), "idle": project.idle(wildcards.analysis)}


def shards(analysis):
    checkpoints.ingest_plan.get(analysis=analysis)
    outline = Outline.of(project.root / analysis)
    return [f"{shard:05}" for shard in range(outline.shards)]


def each_shard(file):
    return lambda wildcards: expand(file, shard=shards(wildcards.analysis), **wildcards)


def when_planned(files):
    """Keep grouped jobs out of the graph until the shards are known.

    Snakemake replaces a job that waited for a checkpoint, but may leave the old one in its group,
    which then asks for more cores than a node has and never starts.
    """

    def choose(wildcards):
        if rules.report.rule.group:
            shards(wildcards.analysis)
        return files(wildcards)

    return choose


def if_active(name, files):
    """The files of an optional rule, or none if the settings turn it off."""
    return branch(lambda wildcards: name in project.idle(wildcards.analysis), [], files)


def chapter(name):
    return report(
        directory(WORK / name),
        caption=f"../report/{name}.rst",
        category="{analysis}",
        subcategory=name,
        patterns=["figures/{name}.png", "tables/{name}.csv"],
    )


def chapters(wildcards):
    """In the order of the report."""
    names = ["explore", "mvn", "lda", "qda", "errors", "selection", "compare", "halo", "pca"]
    return [WORK / name for name in names if name not in project.idle(wildcards.analysis)]


def products(analysis):
    """The results that no chapter reads, which must be asked for by name."""
    files = [rules.lda.output.model, rules.qda.output.model, rules.halo.output.table]
    files += [rules.score.output.scores, rules.pca_project.output.scores]
    if "ingest_quarantine" not in project.idle(analysis):
        files.append(rules.ingest_quarantine.output.table)
    return expand(files, analysis=[analysis], shard=shards(analysis))


def targets(wildcards):
    """Snakemake remakes a deleted file only if it is a target."""
    parts = rules.ingest_shard.output.part
    for analysis in project.names:
        yield from products(analysis)
        yield from expand(parts, analysis=[analysis], shard=shards(analysis))
        yield project.root / analysis / "summary.json"


def cores(wildcards):
    return Outline.of(project.root / wildcards.analysis).threads


def share(wildcards):
    """On one machine, shards side by side use the cores better than threads do. Each needs its own
    memory, though, so they get at least a quarter of the cores.
    """
    if not (workflow.is_main_process and workflow.local_exec):
        return cores(wildcards)
    jobs = min(Outline.of(project.root / wildcards.analysis).shards, 4)
    return min(cores(wildcards), max(1, (workflow.resource_settings.cores or 1) // jobs))


def memory(wildcards, attempt):
    return attempt * Outline.of(project.root / wildcards.analysis).memory


def minutes(wildcards, attempt):
    return attempt * Outline.of(project.root / wildcards.analysis).minutes
