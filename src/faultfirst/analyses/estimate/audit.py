"""Turns an audit sample's labels into estimates with intervals.

A drawn input that has no label is taken at its worst for the low end and at its best for the high
end, since the inputs that people skip are no random ones. A label outside the sample can only rule
out impossible values, since nobody knows how it was chosen.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faultfirst.analyses.estimate.intervals import Tally, count_bounds, net_bounds
from faultfirst.analyses.estimate.sampling import DISAGREEMENTS, AuditSample
from faultfirst.core.arrays import Bools, Ints
from faultfirst.core.task import ONE_CLASS

Verdict = Literal["pass", "fail", "undecided"]


@dataclass(frozen=True)
class Interval:
    """A 95% interval. `estimate` is None until the labels allow one."""

    estimate: float | None
    low: float
    high: float


def verdict(change: Interval, max_drop: float) -> Verdict:
    limit = -max_drop - 1e-12  # A drop of exactly the limit passes, however it was rounded.
    if change.low >= limit:
        return "pass"
    return "fail" if change.high < limit else "undecided"


class Audit:
    def __init__(self, sample: AuditSample, labels: Ints, answers: Ints) -> None:
        """`labels` and the compressed model's `answers` have one entry for each input."""
        self.strata, self.labels, self.answers = sample.strata, labels, answers
        self.known = ONE_CLASS.is_known(labels)
        self.drawn = np.zeros(len(labels), bool)
        self.drawn[sample.rows] = True

    def accuracy(self) -> Interval:
        return _shares(
            self._count(ONE_CLASS.is_right(self.answers, self.labels), self.strata),
            len(self.labels),
        )

    def change(self, original: Ints) -> Interval:
        """The compressed model's accuracy minus that of the `original` answers."""
        return _shares(self._net(np.ones_like(self.known), original, None), len(self.labels))

    def class_change(self, original: Ints, index: int) -> Interval:
        """The same among the inputs whose true class is `index`."""
        answered = self.answers == index
        net = self._net(answered | (original == index), original, index)
        if net.low == net.high == 0:
            return Interval(0.0, 0.0, 0.0)
        size = self._count(self.labels == index, 2 * self.strata + answered)
        corners = [end / max(n, 1) for end in (net.low, net.high) for n in (size.low, size.high)]
        low, high = max(min(corners), -1.0), min(max(corners), 1.0)
        if net.estimate is None or not size.estimate:
            return Interval(None, low, high)
        return Interval(min(max(net.estimate / size.estimate, low), high), low, high)

    def _count(self, counts: Bools, strata: Ints) -> Interval:
        """How many inputs count; `counts` is known for the labelled ones."""

        def by_stratum(flags: Bools) -> Ints:
            return np.bincount(strata[flags], minlength=strata.max() + 1)

        sizes = np.bincount(strata)
        settled = (by_stratum(self.known) == sizes)[strata]
        used = self.drawn | settled
        drawn, hits, blank = (by_stratum(used & f) for f in (used, counts, ~self.known))
        low = count_bounds(list(map(Tally, sizes.tolist(), drawn.tolist(), hits.tolist())))[0]
        best = (hits + blank).tolist()
        high = count_bounds(list(map(Tally, sizes.tolist(), drawn.tolist(), best)))[1]

        answered = drawn - blank
        estimate = float(sizes @ (hits / np.maximum(answered, 1)))
        unseen = sizes[answered == 0].sum()
        certain = int(counts.sum())
        return _within(
            Interval(None if unseen > len(strata) / 20 else estimate, low, high),
            certain,
            certain + int((~self.known).sum()),
        )

    def _net(self, among: Bools, original: Ints, index: int | None) -> Interval:
        """Gains minus losses, of one true class or of all. Only disagreements have any."""
        rows = np.flatnonzero(among & (self.strata == DISAGREEMENTS))
        labels, unknown = self.labels[rows], ~self.known[rows]
        may_gain, may_lose = (
            np.ones(len(rows), bool) if index is None else answers[rows] == index
            for answers in (self.answers, original)
        )
        gains = may_gain & ONE_CLASS.is_right(self.answers[rows], labels)
        losses = may_lose & ONE_CLASS.is_right(original[rows], labels)
        worst, best = losses | may_lose & unknown, gains | may_gain & unknown

        used = self.drawn[rows] | ~unknown.any()
        drawn, answered = int(used.sum()), int((used & ~unknown).sum())
        gained, lost = int(gains[used].sum()), int(losses[used].sum())
        low = net_bounds(len(rows), drawn, gained, int(worst[used].sum()))[0]
        high = net_bounds(len(rows), drawn, int(best[used].sum()), lost)[1]
        estimate = len(rows) * (gained - lost) / answered if answered else None
        return _within(
            Interval(estimate, low, high),
            int(gains.sum() - worst.sum()),
            int(best.sum() - losses.sum()),
        )


def _within(interval: Interval, least: int, most: int) -> Interval:
    """Cut an interval down to the values that the known labels leave possible."""
    if least == most:
        return Interval(least, least, most)
    if interval.high < least or interval.low > most:
        return Interval(None, least, most)
    low, high = max(interval.low, least), min(interval.high, most)
    if interval.estimate is None:
        return Interval(None, low, high)
    return Interval(min(max(interval.estimate, low), high), low, high)


def _shares(counts: Interval, inputs: int) -> Interval:
    estimate = None if counts.estimate is None else counts.estimate / inputs
    return Interval(estimate, counts.low / inputs, counts.high / inputs)
