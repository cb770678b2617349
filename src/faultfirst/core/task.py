"""What an answer is, and when it is a fault."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError, suggestion

UNLABELLED = -1
NO_LABELS = "none"
SEPARATOR = "|"


class Task(ABC):
    """Answers and labels have one form, with one row an input."""

    name: ClassVar[str]  # as --task takes it

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def answers(self, probabilities: Floats) -> Array: ...

    @abstractmethod
    def differ(self, answers: Array, others: Array) -> Bools: ...

    @abstractmethod
    def is_known(self, labels: Array) -> Bools: ...

    @abstractmethod
    def includes(self, answers: Array, index: int) -> Bools:
        """Which of these answers, or labels, name that class."""

    @abstractmethod
    def chance_of(self, answers: Array, probabilities: Floats) -> Floats:
        """The chance that a model gives each row's answer."""

    @abstractmethod
    def distributions(self, probabilities: Floats) -> Floats:
        """(inputs, decisions, outcomes), summing to 1 over outcomes: what a divergence compares."""

    @abstractmethod
    def no_labels(self, count: int, classes: Classes) -> Array: ...

    @abstractmethod
    def named(self, answer: Any, classes: Classes) -> str:
        """One answer, for a person to read."""

    @abstractmethod
    def written(self, answer: Any, classes: Classes) -> str:
        """One answer, as a cell of a labels file that reads back as the same."""

    @property
    @abstractmethod
    def reading(self) -> str:
        """A sentence on what counts as right, to go with a verdict."""

    @property
    def record(self) -> dict[str, Any]:
        return {"task": self.name}

    def is_fault(self, answers: Array, labels: Array) -> Bools:
        """An input without a label is neither a fault nor right."""
        return self.is_known(labels) & self.differ(answers, labels)

    def is_right(self, answers: Array, labels: Array) -> Bools:
        return self.is_known(labels) & ~self.differ(answers, labels)

    def overruled(self, labels: Array, newer: Array) -> Array:
        """`newer` where it is known, and `labels` elsewhere."""
        merged, known = labels.copy(), self.is_known(newer)
        merged[known] = newer[known]
        return merged


class OneClass(Task):
    """Each input is of one class, and the answer is the likeliest."""

    name = "single"

    def probabilities(self, logits: Floats) -> Floats:
        weights = logits - logits.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def answers(self, probabilities: Floats) -> Array:
        return probabilities.argmax(axis=1)

    def differ(self, answers: Array, others: Array) -> Bools:
        return answers != others

    def is_known(self, labels: Array) -> Bools:
        return labels != UNLABELLED

    def includes(self, answers: Array, index: int) -> Bools:
        return answers == index

    def chance_of(self, answers: Array, probabilities: Floats) -> Floats:
        return probabilities[np.arange(len(answers)), answers]

    def distributions(self, probabilities: Floats) -> Floats:
        return probabilities[:, None]

    def no_labels(self, count: int, classes: Classes) -> Array:
        return np.full(count, UNLABELLED, np.int64)

    def named(self, answer: Any, classes: Classes) -> str:
        return classes.name(int(answer))

    def written(self, answer: Any, classes: Classes) -> str:
        return classes.written(int(answer))

    @property
    def reading(self) -> str:
        return "Each input is taken to have one class; for several labels, give --task multi."


@dataclass(frozen=True)
class OneOption(OneClass):
    """Each question has options of its own. A class is a position; an absent one's logit is -∞."""

    metric: str = "acc"  # as lm-eval calls the way in which the options were scored

    @property
    def reading(self) -> str:
        return f"Each question has one right option, and is judged as by lm-eval's {self.metric}."

    @property
    def record(self) -> dict[str, Any]:
        return super().record | {"metric": self.metric}


@dataclass(frozen=True)
class SeveralLabels(Task):
    """Each input has any number of labels, and the answer is those that reach their threshold.

    An answer is a row of 0 and 1, and is right only if all of it is. An input that nobody has
    labelled has a row of UNLABELLED, unlike one that is known to have no label.
    """

    name = "multi"
    thresholds: tuple[float, ...] = (0.5,)  # Probabilities: one for all labels, or one each.

    def probabilities(self, logits: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -logits))

    def answers(self, probabilities: Floats) -> Array:
        # In the scores' own precision, a saved 0.7 reaches a threshold of 0.7.
        return (probabilities >= np.array(self.thresholds, probabilities.dtype)).astype(np.int8)

    def differ(self, answers: Array, others: Array) -> Bools:
        return np.any(answers != others, axis=-1)

    def is_known(self, labels: Array) -> Bools:
        return labels[..., 0] != UNLABELLED

    def includes(self, answers: Array, index: int) -> Bools:
        return answers[..., index] == 1

    def chance_of(self, answers: Array, probabilities: Floats) -> Floats:
        return np.where(answers == 1, probabilities, 1 - probabilities).prod(axis=1, dtype=float)

    def distributions(self, probabilities: Floats) -> Floats:
        return np.stack([1 - probabilities, probabilities], axis=-1)

    def no_labels(self, count: int, classes: Classes) -> Array:
        return np.full((count, classes.count), UNLABELLED, np.int8)

    def named(self, answer: Any, classes: Classes) -> str:
        return _listed([classes.name(index) for index in np.flatnonzero(answer).tolist()], classes)

    def written(self, answer: Any, classes: Classes) -> str:
        return _listed([classes.written(x) for x in np.flatnonzero(answer).tolist()], classes)

    @property
    def reading(self) -> str:
        values = set(self.thresholds)
        reached = f"a probability of {min(values):g}" if len(values) == 1 else "its threshold"
        return f"An input is right only if all its labels are. A label is given from {reached} up."

    @property
    def record(self) -> dict[str, Any]:
        return super().record | {"thresholds": list(self.thresholds)}


def _listed(names: list[str], classes: Classes) -> str:
    if not names:
        return NO_LABELS if classes.find(NO_LABELS) is None else "[]"
    return repr(names) if any(SEPARATOR in name for name in names) else SEPARATOR.join(names)


TASKS = (OneClass, OneOption, SeveralLabels)
ONE_CLASS = OneClass()


def recorded_task(record: Mapping[str, Any]) -> Task:
    """The task whose `record` is part of this one."""
    if record.get("task") == SeveralLabels.name:
        return SeveralLabels(tuple(record["thresholds"]))
    return OneOption(record["metric"]) if "metric" in record else ONE_CLASS


def task_named(name: str | None) -> Task:
    tasks = {task.name: task for task in (ONE_CLASS, SeveralLabels())}
    if name is not None and name not in tasks:
        raise FaultfirstError(f"There is no task '{name}'. {suggestion(name, tasks)}")
    return tasks[name or ONE_CLASS.name]
