"""The chance that a candidate will pass, and the finalists that promise most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from faultfirst.compare.findings import RISK
from faultfirst.compress.movement import doubtfulness
from faultfirst.compress.workbench import Trial
from faultfirst.core.arrays import Floats
from faultfirst.core.options import Preference, Scope
from faultfirst.core.outputs import Outputs

_MOST_FINALISTS = 6  # Each takes a share of the risk, some labels and a run.
_SURE, _HOPEFUL = 0.99, 0.1  # Chances of a pass.
_BY_LUCK = 0.1  # That a finalist passes where one that flips about as much does not.
_DOUBT = (0.005, 0.15)
_MISJUDGED = np.array([0.7, 1, 1.4])  # The flips on a few inputs, against those to come.
# A fit to simulated verdicts of the population's bound, on 300 to 3,000 inputs.
_SLOPE, _OFFSET, _INPUTS_LOST = 0.75, 1.45, 3


@dataclass(frozen=True)
class Forecast:
    max_drop: float
    inputs: int  # Of the verdict.
    scope: Scope
    doubt: float | None  # How unsure the original is. None where all that moves is lost.

    @classmethod
    def of(cls, original: Outputs, max_drop: float, inputs: int, scope: Scope) -> Self:
        doubt = float(np.clip(doubtfulness(original).mean(), *_DOUBT))
        return cls(max_drop, inputs, scope, doubt if original.task.needs_labels else None)

    @property
    def allows_a_pass(self) -> bool:
        """On fewer inputs, not even a model without a flip does."""
        return self.scope == "inputs" or (1 - self.max_drop) ** self.inputs <= RISK

    def chance(self, flips: float | Floats) -> Floats:
        """The first flips are toss-ups, which mend as much as they break.

        They turn into losses once they outnumber the inputs on which the original is unsure.
        """
        true = np.multiply.outer(flips, _MISJUDGED) + 1e-6
        drop = true if self.doubt is None else true**2 / (true + 2 * self.doubt)
        error = np.sqrt(true * (0.15 if self.doubt is None else 1) / self.inputs)
        if self.scope == "inputs":
            return ndtr((self.max_drop - drop) / error).mean(axis=-1)
        room = self.max_drop - drop - _INPUTS_LOST / self.inputs
        return ndtr(_SLOPE * room / error - _OFFSET).mean(axis=-1)

    def flips_for(self, chance: float) -> float:
        flips = np.geomspace(1e-3, 0.6, 200)
        return float(flips[self.chance(flips) >= chance].max(initial=flips[0]))

    def finalists(
        self, trials: Sequence[Trial], prefer: Preference, original: float
    ) -> list[Trial]:
        """The safest first, and each cheaper than the last.

        `original` is that model's size or latency.
        """

        def cost(trial: Trial) -> float:
            return trial.size if prefer == "smallest" else trial.latency

        front: list[Trial] = []
        for trial in sorted(trials, key=lambda each: (each.flips, cost(each))):
            if not front or cost(trial) < cost(front[-1]):
                front.append(trial)
        front = [each for each in front if cost(each) < original] or front[-1:]
        first = max(
            (x for x, each in enumerate(front) if self.chance(each.flips) >= _SURE), default=0
        )
        bolder = (each for each in front[first + 1 :] if self.chance(each.flips) >= _HOPEFUL)
        chosen = [front[first], *bolder]
        while len(chosen) > _MOST_FINALISTS:
            savings = -np.diff(np.log([cost(each) for each in chosen]))
            chances = self.chance(np.array([each.flips for each in chosen[1:]]))
            is_boldest_to_pass = -np.diff(chances, append=0) + _BY_LUCK
            del chosen[1 + int(np.argmin(savings * is_boldest_to_pass))]
        return chosen
