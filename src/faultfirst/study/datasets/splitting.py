"""The paper's 70/30 split, and the ranked rows that repeat a training row."""

import re

import numpy as np
from sklearn.model_selection import train_test_split

from faultfirst.core.arrays import Array, Bools, Ints


def split_rows(count: int, *, limit: int | None = None, seed: int = 0) -> tuple[Ints, Ints]:
    """Training rows and ranked rows, out of at most `limit` rows drawn at random."""
    rows = np.arange(count)
    if limit is not None and limit < count:
        rows = np.sort(np.random.default_rng(seed).choice(count, limit, replace=False))
    training, ranked = train_test_split(rows, test_size=0.3, random_state=0)
    return training, ranked


def repeats_training_row(ranked: Array, training: Array) -> Bools:
    """Images must be equal pixel for pixel; texts may differ in links and case."""
    known = {_identity(row) for row in training}
    return np.array([_identity(row) in known for row in ranked])


def _identity(row: Array | str) -> bytes | str:
    if isinstance(row, str):
        return " ".join(re.sub(r"https?://\S+", "", row.lower()).split())
    return row.tobytes()
