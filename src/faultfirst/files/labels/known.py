"""The labels so far, and the inputs that someone saw and could not label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faultfirst.core.arrays import Array, Bools
from faultfirst.core.classes import Classes
from faultfirst.core.ids import UNKNOWN, Ids
from faultfirst.core.remarks import Remarks, counted
from faultfirst.core.task import ONE_CLASS, UNLABELLED, Task
from faultfirst.files.labels.ballots import Ballot
from faultfirst.files.labels.voting import pool_votes, rows_voted_on, written_labels


@dataclass(frozen=True, eq=False)
class KnownLabels:
    ids: Ids
    classes: Classes
    task: Task
    labels: Array
    was_seen: Bools  # Also where the answer was "unsure", or the votes are tied.

    @property
    def is_labelled(self) -> Bools:
        return self.task.is_known(self.labels)

    @property
    def is_unsure(self) -> Bools:
        return self.was_seen & ~self.is_labelled

    def with_ballots(self, ballots: Sequence[Ballot], remarks: Remarks) -> Self:
        """Their votes are pooled, and overrule the labels so far."""
        if not ballots:
            return self
        rows = [rows_voted_on(ballot, self.ids) for ballot in ballots]
        classes = self.classes
        if self.task is ONE_CLASS:
            classes = classes.including(written_labels(ballots))
        newer = pool_votes(ballots, rows, self.ids, classes, remarks, self.task).classes
        both = self.is_labelled & self.task.is_known(newer)
        if clashes := int((both & self.task.differ(newer, self.labels)).sum()):
            remarks.warn(f"The audit's sheets overrule {counted(clashes, 'given label')}.")
        labels = self.task.overruled(self.labels, newer)
        return replace(self, classes=classes, labels=labels).seen_in(ballots)

    def with_last_word(self, ballot: Ballot, remarks: Remarks) -> Self:
        """Each of its rows replaces what was known, even if it is blank or "unsure"."""
        rows, labels, seen = (
            rows_voted_on(ballot, self.ids),
            self.labels.copy(),
            self.was_seen.copy(),
        )
        labels[rows], seen[rows] = UNLABELLED, False
        return replace(self, labels=labels, was_seen=seen).with_ballots([ballot], remarks)

    def seen_in(self, ballots: Sequence[Ballot]) -> Self:
        seen = self.was_seen.copy()
        for ballot in ballots:
            if ballot.is_positional and len(ballot.votes) != len(seen):
                continue  # It also covers inputs that could not be read.
            rows = rows_voted_on(ballot, self.ids, allow_unknown=True)
            votes = ballot.among(self.classes).votes
            is_answered = np.array([bool(vote.label) for vote in votes], bool)
            seen[rows[is_answered & (rows != UNKNOWN)]] = True
        return replace(self, was_seen=seen)
