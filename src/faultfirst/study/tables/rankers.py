"""The part that each ranker plays in the tables."""

from faultfirst.study.tables.results import Results

BASELINES = ("random", "deepgini", "vanillasm", "pcs", "entropy", "margin", "lc", "ats")
PAPERS_METHODS = (*BASELINES, "pricod")
FUSION_VARIANTS = ("pricod_add", "pricod_multiply", "pricod_cross")
ABLATIONS = ("pricod_no_embedding", "pricod_no_deviation")
RELEASED_SETTINGS = ("pricod_released_rel",)
OURS = "second_opinion"
RIVALS = ("deepgini", "nns", "datis", "probe", "pricod", "pricod_our_embedding")

_WITH_A_TABLE = {
    *PAPERS_METHODS,
    *FUSION_VARIANTS,
    *ABLATIONS,
    *RELEASED_SETTINGS,
    *RIVALS,
    OURS,
    "ats_by_length",
    "pricod_u",
    "pricod_no_original",
    "pricod_clean",
    "second_opinion_clean",
}


def newcomers(results: Results) -> list[str]:
    """Our ranker and a researcher's own, which stand beside the paper's methods."""
    return [
        OURS,
        *(name for name in results.scores["ranker"].unique() if name not in _WITH_A_TABLE),
    ]
