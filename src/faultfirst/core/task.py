"""What an answer is, and when it is a fault."""

from abc import ABC, abstractmethod

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats

UNLABELLED = -1


class Task(ABC):
    """Answers and labels have one form, with one row an input."""

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def answers(self, probabilities: Floats) -> Array: ...

    @abstractmethod
    def differ(self, answers: Array, others: Array) -> Bools: ...

    @abstractmethod
    def is_known(self, labels: Array) -> Bools: ...

    def is_fault(self, answers: Array, labels: Array) -> Bools:
        """An input without a label is neither a fault nor right."""
        return self.is_known(labels) & self.differ(answers, labels)

    def is_right(self, answers: Array, labels: Array) -> Bools:
        return self.is_known(labels) & ~self.differ(answers, labels)


class OneClass(Task):
    """Each input is of one class, and the answer is the likeliest."""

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


ONE_CLASS = OneClass()
