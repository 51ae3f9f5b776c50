# From a raw catalog to a report. The analyses are those of --configfile, else config/config.yaml.

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/ingest.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/explore.smk"
include: "workflow/rules/discriminant.smk"
include: "workflow/rules/errors.smk"
include: "workflow/rules/halo.smk"
include: "workflow/rules/pca.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        REPORTS,
        rules.index.output if len(REPORTS) > 1 else [],
        targets,
