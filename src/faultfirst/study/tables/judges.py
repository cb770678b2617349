"""How a claim of the paper is judged on this run's results."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from faultfirst.study.tables.conditions import mean_seconds
from faultfirst.study.tables.effectiveness import table06
from faultfirst.study.tables.features import DEVIATION_GROUPS, deviation_cover, top_features
from faultfirst.study.tables.rankers import BASELINES
from faultfirst.study.tables.results import LADDER, Results
from faultfirst.study.tables.scope import plural
from faultfirst.study.tables.statistics import PAPERS_THRESHOLD, NetworkMean, over_networks

HOLDS, FAILS, UNDECIDED, NOT_TESTED = "holds", "does not hold", "undecided", "not tested"
MINOR_GAIN = 0.01
ACCEPTABLE_SECONDS = 600
SEEDS_TO_REFUTE = 3
PAPERS_NATURAL = ("natural",)  # A researcher's own subjects do not judge the paper.


@dataclass(frozen=True)
class Verdict:
    outcome: str = NOT_TESTED
    evidence: str = ""
    estimate: NetworkMean = NetworkMean(math.nan, math.nan, math.nan, 0)  # noqa: RUF009 (it is frozen)


def narrowest_lead(rows: pd.DataFrame, leader: str, rivals: Iterable[str]) -> tuple[str, Verdict]:
    """The strongest rival, and whether the column `leader` is above every one."""
    leads = {name: over_networks(rows, rows[leader] - rows[name]) for name in rivals}
    strongest = min(leads, key=lambda name: leads[name].mean)
    return strongest, Verdict(_all_above_zero(leads.values()), estimate=leads[strongest])


def is_best(
    results: Results,
    *,
    kinds: Sequence[str] = PAPERS_NATURAL,
    leader: str = "pricod",
    rivals: Sequence[str] = BASELINES,
    metric: str = "apfd",
) -> Verdict:
    rows, present = _contest(results, kinds, leader, rivals, metric)
    if not present:
        return Verdict()
    strongest, verdict = narrowest_lead(rows, leader, present)
    ahead = (rows[leader] > rows[present].max(axis=1)).sum()
    evidence = (
        f"{rows[leader].mean():.3f} against {rows[strongest].mean():.3f} "
        f"({results.ranker_title(strongest)}); best on {ahead} of {len(rows)}"
    )
    return _with_gaps(replace(verdict, evidence=evidence), results, kinds, rows, rivals)


def deviation_marks_faults(results: Results) -> Verdict:
    faults, subject = results.deciles["faults"], results.deciles["subject"]
    upper_half = faults.where(results.deciles["decile"] <= 5, 0)
    shares = upper_half.groupby(subject).sum() / faults.groupby(subject).sum()
    return _more_than_half(results, shares, "{:.0%} of faults in the more deviating half")


def is_significant(results: Results) -> Verdict:
    table = table06(results, PAPERS_NATURAL)
    tests = table.values
    if tests.empty or tests["pairs"].min() < 2:
        return Verdict()
    ahead = tests["mean_difference"] > 0
    passed = ahead & (tests["p_value"] < PAPERS_THRESHOLD)
    evidence = (
        f"ahead of {ahead.sum()} of {len(tests)} baselines, and of {passed.sum()} with "
        f"p < {PAPERS_THRESHOLD:g}, on {tests['pairs'].min()} pairs"
    )
    outcome = HOLDS if passed.all() else UNDECIDED if ahead.all() else FAILS
    return _with_gaps(
        Verdict(outcome, evidence), results, PAPERS_NATURAL, table.subjects, BASELINES
    )


def cost_is_acceptable(results: Results) -> Verdict:
    rows = results.compare(PAPERS_NATURAL, ["pricod"]).rows
    seconds = mean_seconds(results, rows, "all")["seconds"].get("pricod")
    if seconds is None:
        return Verdict()
    evidence = f"{seconds:,.0f} s a subject"
    if any(results.provenance["datasets"][name]["subset"] for name in rows["dataset"]):
        return Verdict(NOT_TESTED, f"{evidence}, but on part of the data")
    verdict = Verdict(HOLDS if seconds < ACCEPTABLE_SECONDS else FAILS, evidence)
    return _with_gaps(verdict, results, PAPERS_NATURAL, rows)


def is_best_at_every_accuracy(results: Results) -> Verdict:
    rows, present = _contest(results, LADDER, "pricod", BASELINES)
    if not present:
        return Verdict()
    levels = rows.groupby("target_accuracy")[["pricod", *present]].mean()
    ahead = levels["pricod"] > levels[present].max(axis=1)
    evidence = f"best at {ahead.sum()} of {len(ahead)} accuracies"
    seeds = results.by_repeat("apfd").loc[rows["subject"].tolist()]
    always_behind = seeds[present].gt(seeds["pricod"], axis=0).groupby("subject").all()
    outcome = HOLDS if ahead.all() else FAILS if always_behind.any(axis=None) else UNDECIDED
    return _with_gaps(Verdict(outcome, evidence), results, LADDER, rows, BASELINES)


def deviation_fills_the_top_ten(results: Results) -> Verdict:
    top, _, _ = top_features(results)
    shares = top["group"].isin(DEVIATION_GROUPS).groupby(top["subject"]).mean()
    return _more_than_half(results, shares, "deviation features are {:.0%} of the top ten")


def cdf_covers_most(results: Results) -> Verdict:
    cover, _ = deviation_cover(results)
    shares = cover.div(cover.sum(axis=1), axis=0).dropna()
    rows = results.of_kind(PAPERS_NATURAL).join(shares, on="subject", how="inner")
    if rows.empty:
        return Verdict()
    second, verdict = narrowest_lead(rows, "CDF", shares.columns.drop("CDF"))
    evidence = f"CDF has {rows['CDF'].mean():.1%} and {second} {rows[second].mean():.1%}"
    return _with_gaps(replace(verdict, evidence=evidence), results, PAPERS_NATURAL, rows)


def uncertainty_adds_little(results: Results) -> Verdict:
    rows, present = _contest(results, PAPERS_NATURAL, "pricod_u", ["pricod"])
    if not present:
        return Verdict()
    gains = rows["pricod_u"] - rows["pricod"]
    verdict = Verdict(
        _all_above_zero([over_networks(rows, MINOR_GAIN - gains)]),
        f"{rows['pricod_u'].mean():.4f} against {rows['pricod'].mean():.4f}",
        over_networks(rows, gains),
    )
    return _with_gaps(verdict, results, PAPERS_NATURAL, rows)


def _all_above_zero(estimates: Iterable[NetworkMean]) -> str:
    intervals = [(estimate.low, estimate.high) for estimate in estimates]
    if all(low > 0 for low, _ in intervals):
        return HOLDS
    return FAILS if any(high < 0 for _, high in intervals) else UNDECIDED


def _contest(
    results: Results, kinds: Sequence[str], leader: str, rivals: Sequence[str], metric: str = "apfd"
) -> tuple[pd.DataFrame, list[str]]:
    """The subjects, and those of the rivals that met the leader on them."""
    rows = results.compare(kinds, [leader, *rivals], metric=metric).rows
    return rows, [name for name in rivals if name in rows and leader in rows and len(rows)]


def _more_than_half(results: Results, share_by_subject: pd.Series, wording: str) -> Verdict:
    rows = results.of_kind(PAPERS_NATURAL)
    rows = rows.assign(share=rows["subject"].map(share_by_subject)).dropna(subset="share")
    if rows.empty:
        return Verdict()
    excess = over_networks(rows, rows["share"] - 0.5)
    verdict = Verdict(_all_above_zero([excess]), wording.format(excess.mean + 0.5), excess)
    return _with_gaps(verdict, results, PAPERS_NATURAL, rows)


def _with_gaps(
    verdict: Verdict,
    results: Results,
    kinds: Sequence[str],
    rows: pd.DataFrame,
    rivals: Sequence[str] = (),
) -> Verdict:
    """Name what the verdict lacks. A claim about all rivals cannot hold while one has not run,
    and no claim falls by the luck of one training.
    """
    outcome, remarks = verdict.outcome, [verdict.evidence]
    if outcome == FAILS and (seeds := results.fewest_seeds(rows)) < SEEDS_TO_REFUTE:
        remarks.append(f"contradicted, but on {seeds} training {plural('seed', seeds)}")
        outcome = UNDECIDED
    if left_out := _left_out(results, results.of_kind(kinds), rows):
        remarks.append(f"left out: {', '.join(left_out)}")
    if absent := [results.ranker_title(name) for name in rivals if name not in rows]:
        remarks.append(f"not run: {', '.join(absent)}")
        outcome = UNDECIDED if outcome == HOLDS else outcome
    return replace(verdict, outcome=outcome, evidence="; ".join(remarks))


def _left_out(results: Results, subjects: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """The subjects that `rows` lacks, or their dataset's title if it lacks them all."""
    lacking = subjects[~subjects["subject"].isin(rows["subject"])]
    has_others = lacking["dataset"].isin(rows["dataset"])
    names = lacking["subject"].where(has_others, lacking["dataset"].map(results.dataset_title))
    return list(names.unique())
