"""A perturbed dataset is stored as its changed rows alone, and so is all that derives from it."""

import numpy as np

from faultfirst.arrays import Array, Ints


def choose_changed_rows(count: int, share: float, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).choice(count, round(share * count), replace=False))


def overlay(natural: Array, changed: Array, rows: Ints, *, from_row: int = 0) -> Array:
    """`natural` with `changed` put in at `rows`; rows before `from_row` stay natural."""
    whole = np.array(natural)
    wanted = rows >= from_row
    whole[rows[wanted]] = changed[wanted]
    return whole
