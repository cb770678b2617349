"""What the coverage results say, in sentences that follow the numbers wherever they fall."""

import pandas as pd

from faultfirst.study.coverage.results import Results
from faultfirst.study.coverage.tables import usefulness


def title(results: Results) -> str:
    cleared, seeds = _seeds_cleared(results, "ours"), len(results.seeds)
    return f"Filling located holes leaves no large one in {cleared} of {seeds} seeds"


def filling(results: Results) -> str:
    runs = dict(list(results.runs.groupby("method")))
    return (
        f"On the two moons, a class starts with {_span(runs['before']['large'])} holes of "
        f"persistence β = {results.settings['beta']} or more. Our filling leaves "
        f"{_span(runs['ours']['large'])}, with {_span(runs['ours']['added'])} new points. As many "
        f"random points leave {_span(runs['random']['large'])}. The paper's generator leaves "
        f"{_span(runs['paper']['large'])}, with {_span(runs['paper']['added'])} points."
    )


def replication(table1: pd.DataFrame) -> str:
    parts = []
    for method, when in (("before", "before adding points"), ("paper", "after its generator")):
        rows = table1[table1["method"] == method].dropna(subset="holes_paper")
        within = sum(
            rows[f"{name}_paper"].between(rows[f"{name}_min"], rows[f"{name}_max"]).sum()
            for name in ("holes", "max", "mean")
        )
        parts.append(f"{within} of {3 * len(rows)} {when}")
    return (
        "The paper reports one run and gives no seed. Of the values in its Table 1, these lie "
        f"within the range of our seeds: {', and '.join(parts)}."
    )


def compression(results: Results) -> str:
    if not results.subjects:
        return ""
    alpha = results.settings["subject_alphas"][0]
    total = results.changes.query("alpha == @alpha").sum(numeric_only=True)
    before = total["trusted"] + total["lost"] - total["gained"]
    return (
        f"At α = {alpha}, compression lost {total['lost']:,.0f} of the {before:,.0f} inputs that "
        f"the original models trust, and opened {total['opened']:,.0f} holes. Of the "
        f"compressed models' {total['holes']:,.0f} holes, {total['significant']:,.0f} stand out "
        f"from sampling noise, against {total['significant_original']:,.0f} for the originals."
    )


def help_given(results: Results) -> str:
    if not results.subjects:
        return ""
    values, alpha = usefulness(results), results.settings["subject_alphas"][0]
    if values.empty or alpha not in values["alpha"].to_numpy():
        return f"At α = {alpha}, no hole of any subject held an input of the pool."
    rows = values[values["alpha"] == alpha].set_index("choice")
    holes, random = rows.loc["holes"], rows.loc["random"]
    against = [
        f"{_more_or_fewer(rows.loc[choice])} {name} ({rows.loc[choice, 'faults']:,.0f})"
        for choice, name in (
            ("random", "random inputs"),
            ("same_confidence", "random inputs of the same confidence"),
            ("ranker", "the ranker's first"),
        )
    ]
    return (
        f"At α = {alpha}, the {holes['inputs']:,.0f} inputs chosen by holes hold "
        f"{holes['faults']:,.0f} faults: {'; '.join(against)}. Of those faults, "
        f"{holes['faults_ranker_missed']:,.0f} are not among the ranker's, against "
        f"{random['faults_ranker_missed']:,.0f} for random inputs."
    )


def _more_or_fewer(row: pd.Series) -> str:
    if pd.isna(row["low"]):
        return "on one network, against"
    if row["low"] > 0:
        return "more than"
    return "fewer than" if row["high"] < 0 else "no clear difference from"


def _seeds_cleared(results: Results, method: str) -> int:
    """Seeds with no large hole in either class at any α."""
    runs = results.runs[results.runs["method"] == method]
    return int((runs.groupby("seed")["large"].max() == 0).sum())


def _span(counts: pd.Series) -> str:
    if counts.max() == 0:
        return "none"
    return f"{counts.min()}" if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"
