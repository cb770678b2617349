# The PriCod study and the Trust Rips coverage analysis. See docs/study.md.

from snakemake.utils import min_version

min_version("9.27")


report: "rules/report.rst"


include: "rules/common.smk"
include: "rules/helpers/placement.smk"
include: "rules/helpers/bundles.smk"


if BUNDLE:

    include: "rules/from_bundle.smk"

else:

    include: "rules/data.smk"
    include: "rules/networks.smk"
    include: "rules/perturbations.smk"
    include: "rules/predictions.smk"
    include: "rules/embeddings.smk"
    include: "rules/helpers/hand_over.smk"
    include: "rules/mac.smk"
    include: "rules/prefetch.smk"
    include: "rules/export.smk"


include: "rules/deviation.smk"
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
