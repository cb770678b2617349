"""One model's scores, in the container that carries them from its runtime to a ranker."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from faultfirst.core.arrays import Array, Floats, Ints
from faultfirst.core.classes import Classes
from faultfirst.core.raw_scores import interpret, interpret_by_label, normalised
from faultfirst.core.task import ONE_CLASS, SeveralLabels, Task

# A candidate is under test. The original is what it was made from. A judge only votes on the truth.
Role = Literal["candidate", "original", "judge"]
ZERO_SHOT, MIRRORED = "zero-shot", "mirrored"  # The names of the judges that nobody gave.


@dataclass(frozen=True, eq=False)
class Outputs:
    scores: Floats  # inputs × classes: logits where the model gave logits, else probabilities
    _: KW_ONLY
    are_logits: bool = False
    class_names: tuple[str, ...] | None = None
    task: Task = ONE_CLASS
    name: str = "compressed"
    role: Role = "candidate"
    source: str = "an array"  # as messages call it
    runtime: str = "saved outputs"
    made_with: Mapping[str, Any] = field(default_factory=dict)  # a model's digest and settings

    @classmethod
    def from_raw(
        cls, raw: ArrayLike, *, source: str, task: Task = ONE_CLASS, **fields: Any
    ) -> Self:
        """From whatever a classifier emits: logits, probabilities, bytes, one sigmoid, …"""
        read = interpret_by_label if isinstance(task, SeveralLabels) else interpret
        scores, are_logits = read(raw, source)
        return cls(scores, are_logits=are_logits, source=source, task=task, **fields)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def class_count(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def probabilities(self) -> Floats:
        return self.task.probabilities(self.scores) if self.are_logits else self.scores

    @cached_property
    def answers(self) -> Array:
        return self.task.answers(self.probabilities)

    @cached_property
    def confidences(self) -> Floats:
        """The probability of each answer; NaN where a model's answers came without one."""
        return self.task.chance_of(self.answers, self.probabilities)

    @property
    def has_scores(self) -> bool:
        """False for `Answers`, whose `probabilities` are a stand-in, and no result to show."""
        if self.are_logits or not isinstance(self.task, SeveralLabels):
            return True
        return bool(((self.scores > 0) & (self.scores < 1)).any())

    @property
    def saturated_share(self) -> float:
        """Of the answers, those whose probability is rounded to 1."""
        return float((self.confidences >= 1).mean())

    @property
    def record(self) -> dict[str, Any]:
        return {"source": self.source, "runtime": self.runtime, **self.made_with}

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, scores=self.scores[rows])

    def with_more_classes(self, classes: Classes) -> Self:
        """`classes` are the model's own, and then any that it never answers."""
        if classes.count == self.class_count:
            return self
        columns = np.arange(classes.count)
        return self.with_columns(np.where(columns < self.class_count, columns, -1), classes.names)

    def with_columns(self, columns: Ints, names: tuple[str, ...] | None) -> Self:
        """These classes, in this order. A column of -1 is a class that the model never answers."""
        if np.array_equal(columns, np.arange(self.class_count)):
            return replace(self, class_names=names)
        scores = self.scores[:, columns]
        scores[:, columns < 0] = -np.inf if self.are_logits else 0
        are_shares = not (self.are_logits or isinstance(self.task, SeveralLabels))
        if len(columns) < self.class_count and are_shares:
            scores = normalised(scores)
        return replace(self, scores=scores, class_names=names)
