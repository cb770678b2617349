"""What the labels so far tell of each disagreement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats, Ints
from faultfirst.core.task import Task

_FEWEST_GAPS_TO_STOP = 100


@dataclass(frozen=True)
class Outcomes:
    """In the drawn order, the least and the most that each input may add to the net gain."""

    worst: Ints
    best: Ints
    hints: Floats | None = None  # A guess at each outcome that reads no label.

    @classmethod
    def of(
        cls,
        gains: Bools,
        losses: Bools,
        may_gain: Bools,
        may_lose: Bools,
        hints: Floats | None = None,
    ) -> Self:
        """`gains` and `losses` are known ones; `may_gain` and `may_lose` mark unlabelled inputs."""
        known = gains.astype(np.int8) - losses
        return cls(known - may_lose, known + may_gain, hints)

    @classmethod
    def between(
        cls, task: Task, before: Array, after: Array, labels: Array, hints: Floats | None = None
    ) -> Self:
        unknown = ~task.is_known(labels)
        gains, losses = task.is_right(after, labels), task.is_right(before, labels)
        return cls.of(gains, losses, unknown, unknown, hints)

    def __len__(self) -> int:
        return len(self.worst)

    def __neg__(self) -> Self:
        return type(self)(-self.best, -self.worst, None if self.hints is None else -self.hints)

    @property
    def is_known(self) -> Bools:
        return self.worst == self.best

    @cached_property
    def reach(self) -> int:
        """How far to walk. Any end is valid, and where most are unlabelled it only costs time."""
        known = self.is_known
        excess = np.cumsum(np.where(known, -1, 1))
        useful = np.flatnonzero(known & (excess <= _FEWEST_GAPS_TO_STOP))
        return int(useful[-1]) + 1 if len(useful) else 0
