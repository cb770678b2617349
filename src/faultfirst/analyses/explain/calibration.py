"""Choose inputs to calibrate on: what the present ranges miss, and then a fair sample."""

from collections.abc import Sequence

import numpy as np

from faultfirst.analyses.explain.properties import Quantity
from faultfirst.core.arrays import Bools, Ints
from faultfirst.core.pool import Pool

SIZE = 200


def calibration_rows(
    pool: Pool, slices: Sequence[Bools], extremes: Ints, quantities: Sequence[Quantity], seed: int
) -> Ints:
    """Most of it is a fair sample, since calibrators that take percentiles need one."""
    order = np.random.default_rng(seed).permutation(len(pool))
    chosen = [extremes[: SIZE // 5]]
    for members in slices:
        chosen.append(order[(members & pool.is_flip)[order]][: SIZE // 4 // len(slices)])
    for quantity in quantities:
        if quantity.ends and np.ptp(quantity.values) > 0:
            chosen.append(np.array([quantity.values.argmin(), quantity.values.argmax()]))
    rows = np.concatenate([*chosen, order[:SIZE]])
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:SIZE]
