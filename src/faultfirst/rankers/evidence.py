"""What a ranker may know, and how its scores become an order.

A ranker is a function `score(evidence, **settings)` that returns one number for each row of
`evidence.ranked`; the highest is labelled first. This module needs NumPy alone, so that a ranker
can run in any environment.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from faultfirst.arrays import Bools, Floats, Ints

UNLABELLED = -1


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Every array has one row an input. The rows to rank are those without a label."""

    compressed: Floats
    labels: Ints
    original: Floats | None = None
    embeddings: Floats | None = None
    deviation: Floats | None = None
    seen_in_training: Bools | None = None  # rows on which the network itself was trained
    seed: int = 0
    threads: int = 1
    notes: list[str] = field(default_factory=list)  # sentences for the user, such as a fallback
    seconds: dict[str, float] = field(default_factory=dict)  # "training", where there is any

    @property
    def ranked(self) -> Ints:
        return np.flatnonzero(self.labels == UNLABELLED)

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.labels != UNLABELLED)

    @property
    def predicted(self) -> Ints:
        return self.compressed.argmax(axis=1)

    @property
    def labelled_is_fault(self) -> Bools:
        labelled = self.labelled
        return self.predicted[labelled] != self.labels[labelled]


Ranker = Callable[..., Floats]


def order_by(scores: Floats, seed: int) -> Ints:
    """Positions from the highest score to the lowest; ties break by a seeded permutation."""
    shuffled = np.random.default_rng(seed).permutation(len(scores))
    return shuffled[np.argsort(-scores[shuffled], kind="stable")]
