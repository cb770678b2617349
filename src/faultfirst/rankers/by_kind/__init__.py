"""How `auto` ranks where an answer is not one class with every class's score.

Each kind reads its own clues from a pool, and the labels so far weigh them. docs/kinds.md
describes and measures them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from faultfirst.core.arrays import Array, Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.task import OneOption, SeveralLabels

LABELS_TO_CALIBRATE = 30

_LEAST_CORRELATION = 0.1
_ROWS_TO_HEAR = 2000
_BY_DOUBT = ("deepgini", "entropy", "lc", "margin", "pcs", "vanillasm")


class Assessed(NamedTuple):
    """One entry for each unlabelled input."""

    scores: Floats
    chances: Floats | None
    suggested: Array


def kind_of(pool: Pool) -> str | None:
    """The module here that serves a pool, or None where the usual ranker has enough to go on."""
    if isinstance(pool.task, SeveralLabels):
        return "label_sets"
    if isinstance(pool.task, OneOption):
        return "options"
    are_bare = all(not x.has_scores and np.isnan(x.confidences).all() for x in pool.outputs)
    return "votes" if are_bare and pool.embeddings is None else None


def check_suits(pool: Pool, method: str | None) -> None:
    """`method` is one that the user chose, or None for `auto`."""
    kind, candidate = kind_of(pool), pool.candidate
    if method and kind in ("label_sets", "options") and method not in (*_BY_DOUBT, "random"):
        raise FaultfirstError(
            f"{method} needs one class an input, out of the same classes for all. Use the method "
            "auto, deepgini, entropy, pcs, vanillasm or random."
        )
    if candidate.has_scores or (kind != "label_sets" and not np.isnan(candidate.confidences).all()):
        return
    is_alone = len(pool.outputs) == 1 and pool.embeddings is None and not len(pool.labelled)
    if method in _BY_DOUBT or (method is None and is_alone):
        remedy = "Use the method auto" if method else "Give --original, --inputs or some labels"
        pool.remarks.warn(
            f"{candidate.source} holds answers without scores, so this order is random. {remedy}."
        )


def assess(pool: Pool, kind: str, target: str) -> Assessed:
    from scipy.special import expit

    from faultfirst.rankers.by_kind import clues, label_sets, options, votes

    heard = tuple(x for x in pool.outputs if x.role != "judge" or _is_heard(x, pool))
    module = {"label_sets": label_sets, "options": options, "votes": votes}[kind]
    reading = module.read(replace(pool, outputs=heard))
    is_new = True if pool.seen_in_training is None else ~pool.seen_in_training
    taught, ranked = np.flatnonzero(pool.is_labelled & is_new), pool.unlabelled
    scores = expit(clues.log_odds(reading, taught, pool.is_fault[taught]))
    if target == "regressions":
        # An unchanged answer is no regression. Those follow below zero, likeliest fault first.
        scores = np.where(pool.is_flip, scores * reading.original_share, scores - 1)
    is_calibrated = target == "faults" and len(taught) >= LABELS_TO_CALIBRATE
    scores = scores[ranked]
    return Assessed(scores, scores if is_calibrated else None, reading.suggested[ranked])


def _is_heard(judge: Outputs, pool: Pool) -> bool:
    """A judge that was fed wrongly, or lists its classes in another order, would only add noise."""
    rows = slice(None, None, len(pool) // _ROWS_TO_HEAR + 1)
    own, tested = (x.take(rows).probabilities for x in (judge, pool.original or pool.candidate))
    own, tested = own - own.mean(axis=0), tested - tested.mean(axis=0)
    if np.vdot(own, tested) > _LEAST_CORRELATION * np.linalg.norm(own) * np.linalg.norm(tested):
        return True
    pool.remarks.warn(
        f"The judge {judge.source} hardly agrees with the models, so it is ignored. Check its "
        "preprocessing and the order of its classes."
    )
    return False
