"""Whether each finding of the paper holds in this run. Our own ranker has no part in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from faultfirst.study.tables.conditions import mean_seconds
from faultfirst.study.tables.effectiveness import table06
from faultfirst.study.tables.features import DEVIATION_GROUPS, deviation_cover, top_features
from faultfirst.study.tables.rankers import ABLATIONS, BASELINES, FUSION_VARIANTS
from faultfirst.study.tables.results import ATTACK, LADDER, NOISE, Results
from faultfirst.study.tables.statistics import (
    INTERVAL_NOTE,
    PAPERS_THRESHOLD,
    Estimate,
    over_networks,
)
from faultfirst.study.tables.table import Table, from_records

HOLDS, FAILS, UNDECIDED, NOT_TESTED = "holds", "does not hold", "undecided", "not tested"
MINOR_GAIN = 0.01
ACCEPTABLE_SECONDS = 600

_NATURAL = ("natural",)  # A researcher's own subjects do not judge the paper.


@dataclass(frozen=True)
class Verdict:
    outcome: str = NOT_TESTED
    evidence: str = ""


def verdicts(results: Results) -> Table:
    records = [
        {
            "finding": name,
            "question": question,
            "claim": claim,
            "here": verdict.evidence,
            "verdict": verdict.outcome,
        }
        for name, (question, claim, judge) in _FINDINGS.items()
        for verdict in [judge(results)]
    ]
    rule = (
        "A claim holds if the whole interval supports it, and does not hold if the whole interval "
        "contradicts it. Otherwise it is undecided. A lead over several rivals needs an interval "
        "above zero against each; the strongest rival is shown. Significance, time and the "
        "accuracy ladder are judged on their figures alone."
    )
    return Table(
        title="The paper's findings, and whether they hold here",
        values=from_records(records, ["finding"]),
        subjects=results.of_kind((*_NATURAL, *LADDER, *NOISE, *ATTACK)),
        notes=[INTERVAL_NOTE, rule],
    )


def all_above_zero(estimates: Sequence[Estimate]) -> str:
    if all(estimate.low > 0 for estimate in estimates):
        return HOLDS
    return FAILS if any(estimate.high < 0 for estimate in estimates) else UNDECIDED


def _leads(
    results: Results,
    kinds: Sequence[str],
    rivals: Sequence[str],
    leader: str = "pricod",
    metric: str = "apfd",
) -> Verdict:
    comparison = results.compare(kinds, [leader, *rivals], metric=metric)
    rows, present = comparison.rows, comparison.rankers[1:]
    if rows.empty or leader not in rows or not present:
        return Verdict()
    leads = {name: over_networks(rows, rows[leader] - rows[name]) for name in present}
    strongest = min(leads, key=lambda name: leads[name].mean)
    ahead = (rows[leader] > rows[present].max(axis=1)).sum()
    evidence = (
        f"{rows[leader].mean():.3f} against {rows[strongest].mean():.3f} "
        f"({results.ranker_title(strongest)}); best on {ahead} of {len(rows)}; {leads[strongest]}"
    )
    outcome = all_above_zero(list(leads.values()))
    return _qualified(
        Verdict(outcome, evidence), results, kinds, len(rows), set(rivals) - {*present}
    )


def _qualified(
    verdict: Verdict, results: Results, kinds: Sequence[str], subjects: int, absent: set[str]
) -> Verdict:
    """A claim about all rivals cannot hold while one of them has not run."""
    outcome, evidence = verdict.outcome, verdict.evidence
    if left_out := len(results.of_kind(kinds)) - subjects:
        evidence += f"; {left_out} left out for lack of a score"
    if absent:
        evidence += f"; not run: {', '.join(sorted(map(results.ranker_title, absent)))}"
        outcome = UNDECIDED if outcome == HOLDS else outcome
    return Verdict(outcome, evidence)


def _more_than_half(results: Results, shares: pd.Series, wording: str) -> Verdict:
    """`shares` is indexed by subject."""
    rows = results.of_kind(_NATURAL)
    rows = rows.assign(share=shares.reindex(rows["subject"]).to_numpy()).dropna(subset="share")
    if rows.empty:
        return Verdict()
    excess = over_networks(rows, rows["share"] - 0.5)
    evidence = f"{wording.format(excess.mean + 0.5)}; above one half by {excess}"
    return Verdict(all_above_zero([excess]), evidence)


def _deviation_marks_faults(results: Results) -> Verdict:
    deciles = results.deciles
    upper_half = deciles["faults"].where(deciles["decile"] <= 5, 0).groupby(deciles["subject"])
    shares = upper_half.sum() / deciles.groupby("subject")["faults"].sum()
    return _more_than_half(results, shares, "{:.0%} of faults in the more deviating half")


def _significant(results: Results) -> Verdict:
    table = table06(results, _NATURAL)
    tests = table.values
    if tests.empty or tests["pairs"].min() < 2:
        return Verdict()
    passed = (tests["p_value"] < PAPERS_THRESHOLD) & (tests["mean_difference"] > 0)
    evidence = (
        f"ahead with p < {PAPERS_THRESHOLD:g} against {passed.sum()} of {len(tests)} baselines; "
        f"largest p is {tests['p_value'].max():.1e}, on {tests['pairs'].min()} pairs"
    )
    verdict = Verdict(HOLDS if passed.all() else FAILS, evidence)
    return _qualified(
        verdict, results, _NATURAL, len(table.subjects), {*BASELINES} - {*tests.index}
    )


def _cost_is_acceptable(results: Results) -> Verdict:
    rows = results.compare(_NATURAL, ["pricod"]).rows
    seconds = mean_seconds(results, rows, "all")["seconds"].get("pricod")
    if seconds is None:
        return Verdict()
    evidence = f"{seconds:,.0f} s a subject"
    if any(results.provenance["datasets"][name]["subset"] for name in rows["dataset"]):
        return Verdict(NOT_TESTED, f"{evidence}, but on subsets of the data")
    return Verdict(HOLDS if seconds < ACCEPTABLE_SECONDS else FAILS, evidence)


def _best_at_every_accuracy(results: Results) -> Verdict:
    comparison = results.compare(LADDER, ["pricod", *BASELINES])
    rivals = comparison.rankers[1:]
    if comparison.rows.empty or "pricod" not in comparison.rankers or not rivals:
        return Verdict()
    levels = comparison.rows.groupby("target_accuracy")[comparison.rankers].mean()
    ahead = levels["pricod"] > levels[rivals].max(axis=1)
    evidence = f"best at {ahead.sum()} of {len(ahead)} accuracies"
    verdict = Verdict(HOLDS if ahead.all() else FAILS, evidence)
    return _qualified(verdict, results, LADDER, len(comparison.rows), {*BASELINES} - {*rivals})


def _deviation_fills_the_top_ten(results: Results) -> Verdict:
    top, _, _ = top_features(results)
    shares = top["group"].isin(DEVIATION_GROUPS).groupby(top["subject"]).mean()
    return _more_than_half(results, shares, "deviation features are {:.0%} of the top ten")


def _cdf_covers_most(results: Results) -> Verdict:
    cover, subjects = deviation_cover(results)
    shares = cover.div(cover.sum(axis=1), axis=0).dropna()
    rows = subjects[subjects["kind"].isin(_NATURAL)].join(shares, on="subject", how="inner")
    if rows.empty:
        return Verdict()
    leads = {
        name: over_networks(rows, rows["CDF"] - rows[name]) for name in shares if name != "CDF"
    }
    second = min(leads, key=lambda name: leads[name].mean)
    evidence = f"CDF has {rows['CDF'].mean():.1%} and {second} {rows[second].mean():.1%}"
    return Verdict(all_above_zero(list(leads.values())), f"{evidence}; {leads[second]}")


def _uncertainty_adds_little(results: Results) -> Verdict:
    comparison = results.compare(_NATURAL, ["pricod_u", "pricod"])
    rows = comparison.rows
    if rows.empty or len(comparison.rankers) < 2:
        return Verdict()
    gains = rows["pricod_u"] - rows["pricod"]
    evidence = f"{rows['pricod_u'].mean():.4f} against {rows['pricod'].mean():.4f}"
    outcome = all_above_zero([over_networks(rows, MINOR_GAIN - gains)])
    verdict = Verdict(outcome, f"{evidence}; {over_networks(rows, gains)}")
    return _qualified(verdict, results, _NATURAL, len(rows), set())


_beats_baselines = partial(_leads, rivals=BASELINES)
_FINDINGS: dict[str, tuple[str, str, Callable[[Results], Verdict]]] = {
    "deviation": (
        "Premise",
        "Inputs that deviate more are more often faults",
        _deviation_marks_faults,
    ),
    "natural": (
        "RQ1",
        "PriCod has the best APFD on natural inputs",
        partial(_beats_baselines, kinds=_NATURAL),
    ),
    "significance": ("RQ1", "Its lead in PFD is significant", _significant),
    "cost": ("RQ1", "Its time is acceptable, taken as under 10 minutes", _cost_is_acceptable),
    "ladder": ("RQ1", "It is best at every model accuracy", _best_at_every_accuracy),
    "noise": (
        "RQ2",
        "It has the best APFD on noisy inputs",
        partial(_beats_baselines, kinds=NOISE),
    ),
    "noise_pfd": (
        "RQ2",
        "It has the best PFD-50 on noisy inputs",
        partial(_beats_baselines, kinds=NOISE, metric="pfd50"),
    ),
    "attack": (
        "RQ3",
        "It has the best APFD on adversarial inputs",
        partial(_beats_baselines, kinds=ATTACK),
    ),
    "attack_pfd": (
        "RQ3",
        "It has the best PFD-50 on adversarial inputs",
        partial(_beats_baselines, kinds=ATTACK, metric="pfd50"),
    ),
    "fusion": (
        "RQ4",
        "Concatenation is the best fusion",
        partial(_leads, kinds=_NATURAL, rivals=FUSION_VARIANTS),
    ),
    "both_features": (
        "RQ5",
        "Deviation and the embedding both contribute",
        partial(_leads, kinds=_NATURAL, rivals=ABLATIONS),
    ),
    "deviation_first": (
        "RQ5",
        "Deviation alone beats the embedding alone",
        partial(_leads, kinds=_NATURAL, leader=ABLATIONS[0], rivals=ABLATIONS[1:]),
    ),
    "top_ten": (
        "RQ5",
        "Most of the top ten features are deviation features",
        _deviation_fills_the_top_ten,
    ),
    "cdf": ("RQ5", "CDF is the deviation feature of most cover", _cdf_covers_most),
    "uncertainty": (
        "RQ6",
        f"Uncertainty features add little, taken as under {MINOR_GAIN} APFD",
        _uncertainty_adds_little,
    ),
}
