"""How a claim of the paper is judged on this run's results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from faultfirst.study.tables.conditions import mean_seconds
from faultfirst.study.tables.contrasts import Contrast, Estimate, lead
from faultfirst.study.tables.effectiveness import table06
from faultfirst.study.tables.features import DEVIATION_GROUPS, TOP
from faultfirst.study.tables.rankers import BASELINES
from faultfirst.study.tables.results import LADDER, Comparison, Results
from faultfirst.study.tables.scope import plural
from faultfirst.study.tables.statistics import PAPERS_THRESHOLD, paired_t_test

HOLDS, FAILS, UNDECIDED, NOT_TESTED = "holds", "does not hold", "undecided", "not tested"
MINOR_GAIN = 0.01
ACCEPTABLE_SECONDS = 600
SEEDS_TO_REFUTE = 3
PAPERS_NATURAL = ("natural",)  # A researcher's own subjects do not judge the paper.
_RUN = ["subject", "repeat"]


@dataclass(frozen=True)
class Answer:
    outcome: str = NOT_TESTED
    why: str = ""


@dataclass(frozen=True)
class Verdict:
    here: Answer = Answer()
    across: Answer = Answer()
    evidence: str = ""
    figures: dict[str, float] = field(default_factory=dict)


def judged(contrasts: Sequence[Contrast], evidence: str) -> Verdict:
    """A claim says that every one of these differences is above zero."""
    narrowest = min(contrasts, key=lambda contrast: contrast.here.mean)
    here = _answer(contrasts, lambda contrast: contrast.here)
    across = _answer(contrasts, lambda contrast: contrast.across)
    if not narrowest.across.obstacle:
        ahead = np.all([contrast.by_dataset > 0 for contrast in contrasts], axis=0)
        across = replace(across, why=f"{across.why}; so on {ahead.sum()} of {len(ahead)} datasets")
    if across.outcome in (HOLDS, FAILS) and across.outcome != here.outcome:
        across = Answer(UNDECIDED, f"{across.why}; not settled on these subjects")
    tests = pd.Series([paired_t_test(contrast.differences)["p_value"] for contrast in contrasts])
    return Verdict(here, across, evidence, {**narrowest.columns(), "p_value": tests.max()})


def _answer(contrasts: Sequence[Contrast], estimate_of: Callable[[Contrast], Estimate]) -> Answer:
    """One contradiction is enough, so its risk is shared among the contrasts. No claim falls by
    the luck of one training.
    """

    def told(contrast: Contrast) -> str:
        return f"{estimate_of(contrast)} against {contrast.name}"

    if obstacles := [x.obstacle for x in map(estimate_of, contrasts) if x.obstacle]:
        return Answer(UNDECIDED, obstacles[0])
    worst = min(contrasts, key=lambda x: estimate_of(x).bounds(0.05 / len(contrasts))[1])
    if estimate_of(worst).bounds(0.05 / len(contrasts))[1] < 0:
        if (seeds := worst.fewest_seeds) >= SEEDS_TO_REFUTE:
            return Answer(FAILS, told(worst))
        trained = f"{seeds} training {plural('seed', seeds)}"
        return Answer(UNDECIDED, f"contradicted, but on {trained}: {told(worst)}")
    weakest = min(contrasts, key=lambda contrast: estimate_of(contrast).bounds()[0])
    if estimate_of(weakest).bounds()[0] > 0:
        return Answer(HOLDS, told(weakest))
    return Answer(UNDECIDED, f"too close to tell: {told(weakest)}")


def is_best(
    results: Results,
    *,
    kinds: Sequence[str] = PAPERS_NATURAL,
    leader: str = "pricod",
    rivals: Sequence[str] = BASELINES,
    metric: str = "apfd",
) -> Verdict:
    comparison, present = _contest(results, kinds, leader, rivals, metric)
    if not present:
        return Verdict()
    rows, strongest = comparison.rows, comparison.rows[present].mean().idxmax()
    ahead = (rows[leader] > rows[present].max(axis=1)).sum()
    evidence = (
        f"{rows[leader].mean():.3f} against {rows[strongest].mean():.3f} "
        f"({results.ranker_title(strongest)}); best on {ahead} of {len(rows)}"
    )
    verdict = judged([_lead_on_shared_seeds(comparison, leader, x) for x in present], evidence)
    return _with_gaps(verdict, results, kinds, rows, rivals)


def deviation_marks_faults(results: Results) -> Verdict:
    deciles = results.deciles
    upper_half = deciles.assign(upper=deciles["faults"].where(deciles["decile"] <= 5, 0))
    sums = upper_half.groupby(_RUN)[["upper", "faults"]].sum()
    shares = (sums["upper"] / sums["faults"]).dropna()
    if (contrast := _of_natural(results, "one half", shares - 0.5)) is None:
        return Verdict()
    replicates = results.replicates("deviation", "pfd50", contrast.differences.index)
    contrast = replace(contrast, replicates=replicates, most_variance=1 / 4)
    evidence = f"{contrast.here.mean + 0.5:.0%} of faults in the more deviating half"
    return _with_gaps(judged([contrast], evidence), results, PAPERS_NATURAL, contrast.subjects)


def is_significant(results: Results) -> Verdict:
    """The paper's test must pass, and a lead in PFD-50 must hold by our own."""
    tests = table06(results, PAPERS_NATURAL).values
    if tests.empty or tests["pairs"].min() < 2:
        return Verdict()
    ahead = tests["mean_difference"] > 0
    passed = ahead & (tests["p_value"] < PAPERS_THRESHOLD)
    evidence = (
        f"ahead of {ahead.sum()} of {len(tests)} baselines, and of {passed.sum()} with "
        f"p < {PAPERS_THRESHOLD:g}, on {tests['pairs'].min()} pairs"
    )
    verdict = is_best(results, metric="pfd50")
    if not passed.all():
        verdict = _withheld(verdict, "the paper's test does not reach its threshold")
    figures = verdict.figures | {"p_value": tests["p_value"].max()}
    return replace(verdict, evidence=evidence, figures=figures)


def cost_is_acceptable(results: Results) -> Verdict:
    rows = results.compare(PAPERS_NATURAL, ["pricod"]).rows
    seconds = {
        name: mean_seconds(results, group, "all")["seconds"].get("pricod", math.nan)
        for name, group in rows.groupby("dataset", sort=False)
        if not results.provenance["datasets"][name]["subset"]
    }
    if not seconds or pd.isna([*seconds.values()]).any():
        return Verdict(Answer(NOT_TESTED, "no whole dataset was timed"))
    evidence = ", ".join(f"{results.dataset_title(x)} {s:,.0f} s" for x, s in seconds.items())
    answer = Answer(HOLDS, "on every whole dataset")
    if slow := [results.dataset_title(x) for x, s in seconds.items() if s >= ACCEPTABLE_SECONDS]:
        answer = Answer(UNDECIDED, f"{' and '.join(slow)} took longer, but the paper had a GPU")
    across = answer if len(seconds) > 1 else Answer(UNDECIDED, "there is one dataset")
    return Verdict(answer, across, evidence)


def is_best_at_every_accuracy(results: Results) -> Verdict:
    comparison, present = _contest(results, LADDER, "pricod", BASELINES)
    if not present:
        return Verdict()
    levels = comparison.rows.groupby("target_accuracy")
    means = levels[["pricod", *present]].mean()
    ahead = means["pricod"] > means[present].max(axis=1)
    contrasts = [
        replace(contrast, name=f"{contrast.name} at {target:.0%}")
        for target, rows in levels
        for contrast in (lead(replace(comparison, rows=rows), "pricod", x) for x in present)
    ]
    verdict = judged(contrasts, f"best at {ahead.sum()} of {len(ahead)} accuracies")
    return _with_gaps(verdict, results, LADDER, comparison.rows, BASELINES)


def deviation_fills_the_top_ten(results: Results) -> Verdict:
    used = results.importance.query("cover > 0").sort_values("cover", ascending=False)
    top = used.groupby(_RUN).head(TOP)
    shares = top.assign(share=top["group"].isin(DEVIATION_GROUPS)).groupby(_RUN)["share"].mean()
    if (contrast := _of_natural(results, "one half", shares - 0.5)) is None:
        return Verdict()
    evidence = f"deviation features are {contrast.here.mean + 0.5:.0%} of the top ten"
    contrast = replace(contrast, is_coarse=True)
    return _with_gaps(judged([contrast], evidence), results, PAPERS_NATURAL, contrast.subjects)


def cdf_covers_most(results: Results) -> Verdict:
    cover = results.importance.pivot_table("cover", index=_RUN, columns="group", aggfunc="sum")
    cover = cover.reindex(columns=DEVIATION_GROUPS).fillna(0)
    shares = cover.div(cover.sum(axis=1), axis=0).dropna()
    found = (_of_natural(results, x, shares["CDF"] - shares[x]) for x in shares if x != "CDF")
    if not (contrasts := [contrast for contrast in found if contrast]):
        return Verdict()
    second = min(contrasts, key=lambda contrast: contrast.here.mean)
    means = shares.groupby("subject").mean().loc[second.subjects["subject"]].mean()
    evidence = f"CDF has {means['CDF']:.1%} and {second.name} {means[second.name]:.1%}"
    return _with_gaps(judged(contrasts, evidence), results, PAPERS_NATURAL, second.subjects)


def uncertainty_adds_little(results: Results) -> Verdict:
    comparison, present = _contest(results, PAPERS_NATURAL, "pricod", ["pricod_u"])
    if not present:
        return Verdict()
    rows, loss = comparison.rows, lead(comparison, "pricod", "pricod_u")
    room = replace(loss, name=f"a gain of {MINOR_GAIN}", differences=loss.differences + MINOR_GAIN)
    evidence = f"{rows['pricod_u'].mean():.4f} against {rows['pricod'].mean():.4f}"
    return _with_gaps(judged([room], evidence), results, PAPERS_NATURAL, rows)


def _contest(
    results: Results, kinds: Sequence[str], leader: str, rivals: Sequence[str], metric: str = "apfd"
) -> tuple[Comparison, list[str]]:
    """The subjects, and those of the rivals that met the leader on them."""
    comparison = results.compare(kinds, [leader, *rivals], metric=metric)
    rows = comparison.rows
    return comparison, [name for name in rivals if name in rows and leader in rows and len(rows)]


def _lead_on_shared_seeds(comparison: Comparison, leader: str, rival: str) -> Contrast:
    """A pair of rankers may share more seeds than all of the comparison's do."""
    kinds, subjects = comparison.rows["kind"].unique(), comparison.rows["subject"]
    pair = comparison.whole.compare(kinds, [leader, rival], metric=comparison.metric)
    return lead(replace(pair, rows=pair.rows[pair.rows["subject"].isin(subjects)]), leader, rival)


def _of_natural(results: Results, name: str, differences: pd.Series) -> Contrast | None:
    rows, subjects = results.of_kind(PAPERS_NATURAL), differences.index.get_level_values("subject")
    rows = rows[rows["subject"].isin(subjects)]
    return Contrast(name, rows, differences[subjects.isin(rows["subject"])]) if len(rows) else None


def _with_gaps(
    verdict: Verdict,
    results: Results,
    kinds: Sequence[str],
    rows: pd.DataFrame,
    rivals: Sequence[str] = (),
) -> Verdict:
    """Name what the verdict lacks. A claim about all rivals cannot hold while one has not run."""
    if left_out := _left_out(results, results.of_kind(kinds), rows):
        verdict = replace(verdict, evidence=f"{verdict.evidence}; left out: {', '.join(left_out)}")
    if absent := [results.ranker_title(name) for name in rivals if name not in rows]:
        verdict = _withheld(verdict, f"not run: {', '.join(absent)}")
    return verdict


def _withheld(verdict: Verdict, why: str) -> Verdict:
    answers = (verdict.here, verdict.across)
    here, across = (Answer(UNDECIDED, why) if x.outcome == HOLDS else x for x in answers)
    return replace(verdict, here=here, across=across)


def _left_out(results: Results, subjects: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """The subjects that `rows` lacks, or their dataset's title if it lacks them all."""
    lacking = subjects[~subjects["subject"].isin(rows["subject"])]
    has_others = lacking["dataset"].isin(rows["dataset"])
    names = lacking["subject"].where(has_others, lacking["dataset"].map(results.dataset_title))
    return list(names.unique())
