"""How surprising the flips in a group are.

Rounding flips the inputs that the original was nearly undecided about, in any healthy pair. So a
group is held against the flips that its own close calls would explain, not against the average.
Only a glaring group has no such excuse: it may be the very fault that its calls became close.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import rel_entr
from sklearn.isotonic import IsotonicRegression

from faultfirst.core.arrays import Bools, Floats
from faultfirst.core.outputs import Outputs

LEAST_FLIPS = 5
_LARGEST_SHARE = 0.8
# With many inputs any difference is significant. A slice must also matter.
_LEAST_ODDS_RATIO, _LEAST_EXCESS = 1.5, 0.02
_GLARING_RATIO, _GLARING_EXCESS = 5, 0.2


def margins(outputs: Outputs) -> Floats:
    """How far each input's closest decision was from going the other way."""
    if outputs.has_scores and outputs.are_logits and outputs.answers.ndim == 1:
        best = np.partition(outputs.scores, -2, axis=-1)[:, None, -2:]
    else:
        chances = outputs.task.distributions(outputs.probabilities)
        best = np.log(np.partition(chances, -2, axis=-1)[..., -2:].astype(float) + 1e-300)
    return np.minimum((best[..., 1] - best[..., 0]).min(axis=1), 1e9).astype(float).round(5)


@dataclass(frozen=True)
class Evidence:
    """Three rows of weights, whose sums over a group are its size, flips and expected flips."""

    weights: Floats
    totals: Floats
    least_ratio: float = 1  # Of the flip rates.
    least_excess: float = _LEAST_EXCESS

    @classmethod
    def among(cls, is_left: Bools, is_flip: Bools, margin: Floats) -> Self:
        expected = np.zeros(len(is_left))
        curve = IsotonicRegression(increasing=False)
        expected[is_left] = curve.fit_transform(margin[is_left], is_flip[is_left].astype(float))
        weights = np.stack([is_left, is_flip & is_left, expected])
        return cls(weights, weights.sum(axis=1))

    @classmethod
    def of_glaring(cls, is_left: Bools, is_flip: Bools) -> Self:
        weights = np.stack([is_left, is_flip & is_left, is_left * is_flip[is_left].mean()])
        return cls(weights, weights.sum(axis=1), _GLARING_RATIO, _GLARING_EXCESS)

    def strength(self, sums: Floats) -> Floats:
        """The log-likelihood ratio of Kulldorff's scan, or 0 for a group that would be no slice."""
        size, flips, expected = sums
        is_open = (flips >= LEAST_FLIPS) & (size <= _LARGEST_SHARE * self.totals[0])
        is_open &= flips - expected >= self.least_excess * size
        inside = sums[:, is_open]
        rest = np.maximum(self.totals[:, None] - inside, 0)
        # In odds, since no rate can be 1.5 times the rest's once most answers flip.
        observed, kept = inside[1] * (rest[0] - rest[1]), rest[1] * (inside[0] - inside[1])
        due, due_kept = inside[2] * (rest[0] - rest[2]), rest[2] * (inside[0] - inside[2])
        matters = observed * due_kept >= _LEAST_ODDS_RATIO * kept * due
        matters &= observed >= _LEAST_ODDS_RATIO * kept
        matters &= inside[1] * rest[0] > self.least_ratio * rest[1] * inside[0]
        strengths = np.zeros(size.shape)
        strengths[is_open] = matters * (_surprise(*inside) + _surprise(*rest))
        return strengths


def _surprise(size: Floats, flips: Floats, expected: Floats) -> Floats:
    tiny = 1e-9
    unflipped = rel_entr(np.maximum(size - flips, 0), np.maximum(size - expected, tiny))
    return rel_entr(flips, np.maximum(expected, tiny)) + unflipped
