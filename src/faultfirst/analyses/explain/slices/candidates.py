"""The strongest group of each family: one property, two together, or a word."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import log_ndtr

from faultfirst.analyses.explain.slices.axes import Axis, over_runs
from faultfirst.analyses.explain.slices.evidence import Evidence
from faultfirst.core.arrays import Bools, Floats, Ints

SliceKind = Literal["property", "two properties", "word", "region", "new answer"]

_MOST_PAIRED = 16
_MOST_CELLS = 250_000
_WORTH_REFINING = 10
_COST_OF_A_SECOND_LIMIT = 2.0


@dataclass(frozen=True)
class Candidate:
    kind: SliceKind
    description: str
    members: Bools
    strength: float  # A log-likelihood ratio.
    cost: float  # The logarithm of how many such groups were tried.
    closeness: Floats | None = None  # Larger for more typical members.
    is_fitted: bool = False  # Whether other inputs' flips shaped it.

    @property
    def p_value(self) -> float:
        """With Bonferroni's correction.

        Cross-fitting counts each pair of inputs twice, which doubles the statistic's variance.
        """
        deviations = math.sqrt(self.strength * (1 if self.is_fitted else 2))
        return math.exp(min(0, log_ndtr(-deviations) + self.cost))

    @property
    def merit(self) -> float:
        """A region has to beat by a tenth what can be said in plain words."""
        return self.strength * (0.9 if self.kind == "region" else 1) - self.cost


def by_properties(axes: Sequence[Axis], evidence: Evidence) -> Iterator[Candidate]:
    alone = [max(_alone(x, evidence, len(axes)), key=lambda each: each.merit) for x in axes]
    yield from alone
    strongest = sorted(np.argsort([-each.strength for each in alone], kind="stable")[:_MOST_PAIRED])
    for first, second in combinations([axes[place] for place in strongest], 2):
        if first.name != second.name and len(first.runs) * len(second.runs) <= _MOST_CELLS:
            yield _together(first, second, evidence, math.comb(len(axes), 2))


def _alone(axis: Axis, evidence: Evidence, rivals: int) -> Iterator[Candidate]:
    for runs, extra in ((axis.runs, 0.0), (axis.bands, _COST_OF_A_SECOND_LIMIT)):
        if runs is not None:
            strengths = evidence.strength(axis.sums(evidence.weights, runs))
            run, cost = runs[strengths.argmax()], math.log(rivals * len(runs)) + extra
            yield Candidate("property", axis.words(*run), axis.members(run), strengths.max(), cost)


def _together(first: Axis, second: Axis, evidence: Evidence, rivals: int) -> Candidate:
    """On a coarse grid, and then each limit again with the other held."""
    cells, shape = first.codes * second.bins + second.codes, (first.bins, second.bins)
    table = np.stack([np.bincount(cells, row, math.prod(shape)) for row in evidence.weights])
    table = table.reshape(-1, *shape)

    def best(ones: Ints, others: Ints) -> tuple[Ints, Ints, float]:
        strengths = evidence.strength(over_runs(over_runs(table, ones, 1), others, 2))
        one, other = np.unravel_index(strengths.argmax(), strengths.shape)
        return ones[one], others[other], strengths.max()

    one, other, strength = best(first.coarse_runs, second.coarse_runs)
    if strength > _WORTH_REFINING:
        one, _, _ = best(first.runs, other[None])
        _, other, strength = best(one[None], second.runs)
    return Candidate(
        "two properties",
        f"{first.words(*one)} and {second.words(*other)}",
        first.members(one) & second.members(other),
        strength,
        math.log(rivals * len(first.runs) * len(second.runs)) + _COST_OF_A_SECOND_LIMIT,
    )
