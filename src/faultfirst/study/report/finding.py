"""What the run found, in a few sentences that are computed from its scores."""

from dataclasses import dataclass, field

import pandas as pd

from faultfirst.study.tables.judges import HOLDS, Verdict, narrowest_lead
from faultfirst.study.tables.rankers import BASELINES, OURS
from faultfirst.study.tables.results import ATTACK, LADDER, NATURAL, NOISE, Results
from faultfirst.study.tables.scope import plural
from faultfirst.study.tables.statistics import NetworkMean

_INPUTS = {NATURAL: "natural", NOISE: "noisy", ATTACK: "adversarial", LADDER: "ladder"}


@dataclass(frozen=True)
class Finding:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    figures: list[tuple[str, str]] = field(default_factory=list)  # a number, and what it is


def find(results: Results) -> Finding:
    """About natural inputs, or else the first kind of input that the run has."""
    for kinds, adjective in _INPUTS.items():
        comparison = results.compare(kinds, ["pricod", *BASELINES], beside=[OURS])
        baselines = [name for name in comparison.rankers if name in BASELINES]
        if len(comparison.rows) and baselines and "pricod" in comparison.rankers:
            return _finding(results, comparison.rows, baselines, adjective)
    return Finding("This run has no subject on which to compare PriCod with a baseline")


def _finding(results: Results, rows: pd.DataFrame, baselines: list[str], adjective: str) -> Finding:
    strongest, verdict = narrowest_lead(rows, "pricod", baselines)
    rival = results.ranker_title(strongest)
    wins = (rows["pricod"] > rows[baselines].max(axis=1)).sum()
    paragraphs = [
        f"On {len(rows)} {adjective} {plural('subject', len(rows))} of mean accuracy "
        f"{rows['accuracy'].mean():.1%}, PriCod learns from {rows['training_rows'].mean():,.0f} "
        f"labels and reaches an APFD of {rows['pricod'].mean():.3f}. The strongest baseline, "
        f"{rival}, needs no labels and reaches {rows[strongest].mean():.3f}. PriCod is ahead of "
        f"every baseline on {wins} of them. {_interval_sentence(verdict.estimate)}"
    ]
    figures = [
        (f"{rows[strongest].mean():.3f}", f"APFD of {rival}, the strongest baseline"),
        (f"{rows['pricod'].mean():.3f}", "APFD of PriCod"),
    ]
    if OURS in rows and rows[OURS].notna().all():
        paragraphs.append(_about_ours(results, rows, strongest))
        figures.append((f"{rows[OURS].mean():.3f}", "APFD of our ranker, on the same labels"))
    figures.append((f"{rows['best_apfd'].mean():.3f}", "Best possible APFD: every fault first"))
    outcome = _outcome(verdict, rival)
    return Finding(f"At {results.provenance['scale']} scale, {outcome}", paragraphs, figures)


def _outcome(verdict: Verdict, rival: str) -> str:
    lead = verdict.estimate
    if verdict.outcome == HOLDS:
        return "PriCod finds faults sooner than every baseline"
    if lead.high < 0:
        return f"{rival} finds faults sooner than PriCod"
    if lead.mean == 0:
        return f"PriCod ties with {rival}"
    place = "ahead of every baseline" if lead.mean > 0 else f"behind {rival}"
    return f"PriCod is {place}, though not beyond doubt"


def _interval_sentence(lead: NetworkMean) -> str:
    if lead.networks < 2:
        return f"The difference is {lead.mean:+.3f}; one network gives no interval."
    return (
        f"The difference is {lead.mean:+.3f}, with a 95% interval of {lead.low:+.3f} to "
        f"{lead.high:+.3f} over {lead.networks} networks."
    )


def _about_ours(results: Results, rows: pd.DataFrame, strongest: str) -> str:
    without_labels = results.by_subject("apfd", "0").reindex(columns=[OURS])[OURS]
    sentences = []
    for role, part in rows.groupby("role"):
        unlabelled = without_labels.reindex(part["subject"]).mean(skipna=False)
        sentences.append(
            f"On the {len(part)} {role.replace('_', '-')} {plural('subject', len(part))} it "
            f"reaches {part[OURS].mean():.3f} against PriCod's {part['pricod'].mean():.3f}"
        )
        if pd.notna(unlabelled):
            sentences[-1] += (
                f", and with no labels {unlabelled:.3f} against "
                f"{results.ranker_title(strongest)}'s {part[strongest].mean():.3f}"
            )
    if "held_out" not in set(rows["role"]):
        sentences.append("This run has no held-out dataset")
    name = results.ranker_title(OURS)
    return f"Our own ranker, “{name}”, is not part of the paper. {'. '.join(sentences)}."
