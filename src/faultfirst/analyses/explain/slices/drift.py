"""Where the flipped answers went."""

import math
from collections import Counter

import numpy as np
from scipy.special import rel_entr

from faultfirst.analyses.explain.slices.candidates import Candidate
from faultfirst.analyses.explain.slices.evidence import LEAST_FLIPS
from faultfirst.core.arrays import Bools
from faultfirst.core.pool import Pool

_LEAST_RATIO = 2


def commonest_changes(pool: Pool, members: Bools, count: int) -> list[tuple[str, str, int]]:
    """The original's answer, the compressed model's, and how many of these inputs went so."""
    assert pool.original is not None
    rows = np.flatnonzero(members & pool.is_flip)
    names = (
        [pool.task.named(answer, pool.classes) for answer in outputs.answers[rows]]
        for outputs in (pool.original, pool.candidate)
    )
    changes = Counter(zip(*names, strict=True)).most_common(count)
    return [(before, after, times) for (before, after), times in changes]


def magnet(pool: Pool, is_left: Bools) -> Candidate | None:
    """The class that draws the most flips beyond its due.

    Its due is the most that any innocent account gives it: an even share, its share of all
    answers, as many as it loses, or as many as the original was leaning towards it.
    """
    original, count = pool.original, pool.classes.count
    assert original is not None
    rows = np.flatnonzero(is_left & pool.is_flip)
    if original.answers.ndim > 1 or count < 3 or len(rows) < LEAST_FLIPS:
        return None
    before, after = original.answers[rows], pool.candidate.answers[rows]
    others = original.take(rows).probabilities.copy()
    others[np.arange(len(rows)), before] = -np.inf
    dues = [np.full(count, 1 / (count - 1))]
    for answers in (original.answers, before, pool.task.answers(others)):
        dues.append(np.bincount(answers, minlength=count) / len(answers))
    due, share = np.max(dues, axis=0), np.bincount(after, minlength=count) / len(rows)
    is_open = (share >= _LEAST_RATIO * due) & (share * len(rows) >= LEAST_FLIPS)
    surprise = len(rows) * (rel_entr(share, due) + rel_entr(1 - share, 1 - due))
    if not is_open.any():
        return None
    best = int(np.where(is_open, surprise, 0).argmax())
    description = f"the compressed model answers class {pool.classes.name(best)}"
    members = pool.candidate.answers == best
    return Candidate("new answer", description, members, surprise[best], math.log(count))
