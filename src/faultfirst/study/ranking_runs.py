"""Runs a ranker on a subject, with all of the training labels or a seeded draw of them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from faultfirst.core.arrays import Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.rankers.evidence import Evidence, Ranker, order_by


def label_draws(
    evidence: Evidence, counts: Sequence[int] | None, draws: int
) -> Iterator[tuple[str, int, Evidence]]:
    """Each draw's label count, number and evidence. All rankers get the same draws."""
    if counts is None:
        yield "all", 0, evidence
        return
    for count in counts:
        if count >= len(evidence.labelled):
            continue
        for draw in range(draws if count else 1):
            drawn = np.random.default_rng([evidence.seed, draw]).permutation(evidence.labelled)
            yield str(count), draw, evidence.take(np.sort([*drawn[:count], *evidence.ranked]))


def run_ranker(
    ranker: Ranker, evidence: Evidence, options: Mapping[str, Any]
) -> tuple[Ints, dict[str, Any]]:
    """The order of the ranked rows, and the facts of the run."""
    evidence = replace(evidence, notes=[], seconds={})
    began = time.perf_counter()
    scores = np.asarray(ranker(evidence, **options), float)
    elapsed = time.perf_counter() - began
    if scores.shape != evidence.ranked.shape or np.isnan(scores).any():
        raise FaultfirstError(
            f"The ranker {ranker.__module__} returned scores of shape {scores.shape}, "
            f"{np.isnan(scores).sum()} of them NaN. It must return one number for each of the "
            f"{len(evidence.ranked)} rows of `evidence.ranked`."
        )
    facts: dict[str, Any] = {
        "seconds": {**evidence.seconds, "prediction": elapsed - sum(evidence.seconds.values())},
        "notes": evidence.notes,
    }
    if len(evidence.labelled):
        facts["training_faults"] = int(evidence.labelled_is_fault.sum())
    return order_by(scores, evidence.seed), facts
