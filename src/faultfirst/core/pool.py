"""All that is known about some inputs, one row each: what every ranker and analysis reads."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats, Ints
from faultfirst.core.classes import Classes
from faultfirst.core.ids import Ids
from faultfirst.core.inputs import Inputs
from faultfirst.core.outputs import Outputs, Role
from faultfirst.core.remarks import Remarks
from faultfirst.core.task import UNLABELLED, Task


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool:
    ids: Ids
    classes: Classes
    outputs: tuple[Outputs, ...]  # All have the same rows and classes.
    labels: Array
    embeddings: Floats | None = None
    seen_in_training: Bools | None = None  # The rows on which the network itself was trained.
    unsure: Bools | None = None  # The rows that someone looked at and could not label.
    inputs: Inputs | None = None
    input_rows: Ints  # Where each row is in `inputs`, which may hold more.
    skipped: dict[str, str] = field(default_factory=dict)  # Why an input has no row, by id.
    remarks: Remarks = field(default_factory=Remarks)
    record: dict[str, Any] = field(default_factory=dict)  # What was read, and how.

    @classmethod
    def of(
        cls,
        compressed: Floats,
        original: Floats | None = None,
        *,
        labels: Ints | None = None,
        **fields: Any,
    ) -> Self:
        """From arrays of probabilities whose rows and classes already match."""
        count, classes = compressed.shape
        outputs = [Outputs(compressed)]
        if original is not None:
            outputs.append(Outputs(original, name="original", role="original"))
        return cls(
            ids=Ids.numbered(count),
            classes=Classes(classes),
            outputs=tuple(outputs),
            labels=np.full(count, UNLABELLED) if labels is None else labels,
            input_rows=np.arange(count),
            **fields,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def with_role(self, role: Role) -> list[Outputs]:
        return [outputs for outputs in self.outputs if outputs.role == role]

    @property
    def candidate(self) -> Outputs:
        """The model under test; of several, the first."""
        return self.with_role("candidate")[0]

    @property
    def original(self) -> Outputs | None:
        return next(iter(self.with_role("original")), None)

    @property
    def task(self) -> Task:
        return self.candidate.task

    @property
    def is_labelled(self) -> Bools:
        return self.task.is_known(self.labels)

    @property
    def is_unsure(self) -> Bools:
        return np.zeros(len(self), bool) if self.unsure is None else self.unsure

    @property
    def is_answered(self) -> Bools:
        return self.is_labelled | self.is_unsure

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.is_labelled)

    @property
    def unlabelled(self) -> Ints:
        return np.flatnonzero(~self.is_labelled)

    @property
    def is_fault(self) -> Bools:
        return self.task.is_fault(self.candidate.answers, self.labels)

    @property
    def is_flip(self) -> Bools:
        """Where the candidate answers otherwise than the original; nowhere without one."""
        return self.task.differ(self.candidate.answers, (self.original or self.candidate).answers)

    def without_labels(self) -> Self:
        labels = np.full_like(self.labels, UNLABELLED)
        return replace(self, labels=labels, seen_in_training=None, unsure=None)

    def with_classes(self, classes: Classes) -> Self:
        """`classes` are the pool's own, and then any that no model answers."""
        outputs = tuple(each.with_more_classes(classes) for each in self.outputs)
        return replace(self, classes=classes, outputs=outputs)

    def take(self, rows: Ints) -> Self:
        embeddings, seen = self.embeddings, self.seen_in_training
        return replace(
            self,
            ids=self.ids.subset(rows),
            outputs=tuple(outputs.take(rows) for outputs in self.outputs),
            labels=self.labels[rows],
            embeddings=None if embeddings is None else embeddings[rows],
            seen_in_training=None if seen is None else seen[rows],
            unsure=None if self.unsure is None else self.unsure[rows],
            input_rows=self.input_rows[rows],
        )
