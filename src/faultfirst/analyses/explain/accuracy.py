"""What a slice's flips cost in accuracy. Only a flip can change it, so only flips need labels."""

import numpy as np

from faultfirst.analyses.sequential.order import drawn_order
from faultfirst.analyses.sequential.outcomes import Outcomes
from faultfirst.analyses.sequential.these_inputs import net_gain
from faultfirst.analyses.sequential.verdicts import Interval, Risks, as_shares
from faultfirst.core.arrays import Bools, Ints
from faultfirst.core.pool import Pool


def flips_in_drawn_order(pool: Pool, members: Bools, seed: int) -> Ints:
    """The order in which `compare` asks for labels, so that those given to it count here."""
    rows = np.flatnonzero(members & pool.is_flip)
    return rows[drawn_order(pool.ids.subset(rows), seed)]


def accuracy_change(pool: Pool, flips: Ints, size: int) -> Interval:
    """In a slice of `size` inputs, whose `flips` are in the drawn order."""
    assert pool.original is not None
    before, after = pool.original.answers[flips], pool.candidate.answers[flips]
    outcomes = Outcomes.between(pool.task, before, after, pool.labels[flips])
    drawn = outcomes.worst[: outcomes.is_known.argmin()]
    estimate = float(drawn.mean()) * len(flips) if len(drawn) else None
    return as_shares(net_gain(outcomes, Risks(0.025, 0.025), estimate), size)
