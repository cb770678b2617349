"""Turns an audit sample's labels into estimates with intervals.

A drawn input that has no label is taken at its worst for the low end and at its best for the high
end, since the inputs that people skip are no random ones. A label outside the sample is never taken
for a random one, since nobody knows how it was chosen.
"""

import numpy as np

from faultfirst.analyses.estimate.class_gate import ClassCounts
from faultfirst.analyses.estimate.intervals import Tally, count_bounds
from faultfirst.analyses.estimate.sampling import AuditSample
from faultfirst.analyses.sequential.outcomes import Outcomes
from faultfirst.analyses.sequential.these_inputs import net_gain
from faultfirst.analyses.sequential.verdicts import Interval, Risks, as_shares, within
from faultfirst.core.arrays import Array, Bools, Ints
from faultfirst.core.task import ONE_CLASS, Task

_RISKS = Risks(0.025, 0.025)


class Audit:
    def __init__(
        self, sample: AuditSample, labels: Array, answers: Array, task: Task = ONE_CLASS
    ) -> None:
        """`labels` and the compressed model's `answers` have one entry for each input."""
        self.strata, self.queue = sample.strata, sample.disagreements
        self.labels, self.answers, self.task = labels, answers, task
        self.known = task.is_known(labels)
        self.drawn = np.zeros(len(labels), bool)
        self.drawn[sample.rows] = True

    def accuracy(self) -> Interval:
        is_right = self.task.is_right(self.answers, self.labels)
        return as_shares(self._count(is_right, self.strata), len(self.labels))

    def change(self, original: Array) -> Interval:
        """The compressed model's accuracy minus that of the `original` answers."""
        rows = self.queue
        outcomes = Outcomes.between(
            self.task, original[rows], self.answers[rows], self.labels[rows]
        )
        return as_shares(self._net(outcomes, rows), len(self.labels))

    def class_counts(self, original: Array, index: int) -> ClassCounts:
        """How often that class is answered now, and was before, where it is the true one."""
        includes = self.task.includes
        answered = includes(self.answers, index)
        rows = self.queue[answered[self.queue] != includes(original[self.queue], index)]
        is_new, is_true = answered[rows], includes(self.labels[rows], index)
        unknown = ~self.known[rows]
        outcomes = Outcomes.of(
            is_new & is_true, ~is_new & is_true, is_new & unknown, ~is_new & unknown
        )
        net = self._net(outcomes, rows)
        turns = Interval(None, int(is_true.sum()), int((is_true | unknown).sum()))
        if net.low == net.high == 0:  # Then its size makes no difference.
            return ClassCounts(net, turns, Interval(None, 0, len(self.labels)))
        size = self._count(includes(self.labels, index), 2 * self.strata + answered)
        return ClassCounts(net, turns, size)

    def _net(self, outcomes: Outcomes, rows: Ints) -> Interval:
        answered = outcomes.worst[self.drawn[rows] & outcomes.is_known]
        estimate = len(rows) * float(answered.mean()) if len(answered) else None
        return net_gain(outcomes, _RISKS, estimate)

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
        return within(
            Interval(None if unseen > len(strata) / 20 else estimate, low, high),
            certain,
            certain + int((~self.known).sum()),
        )
