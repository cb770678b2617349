# The PriCod study and the Trust Rips coverage analysis. See docs/study.md.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/networks.smk"
include: "rules/perturbations.smk"
include: "rules/predictions.smk"
include: "rules/features.smk"
include: "rules/own_subjects.smk"
include: "rules/rankings.smk"
include: "rules/results.smk"
include: "rules/coverage.smk"
include: "rules/hooks.smk"


rule all:
    default_target: True
    input:
        STUDY_RESULTS,
        COVERAGE_RESULTS,


for question in KINDS_OF_QUESTION:

    rule:
        name:
            question
        input:
            tables_of(question),
