"""One input at a time, exactly as a classifier hands it to its model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from faultfirst.core.arrays import Array, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.model import Batch


class Feeder:
    """It keeps the classifier's preprocessing, and lets go of its runtime."""

    def __init__(self, classifier: Classifier) -> None:
        self._seen: list[Batch] = []
        self.model = replace(
            classifier.model, forward=self._note, batch_size=None, mixes_rows=False
        )
        self.inputs, self.settings = classifier.inputs, classifier.settings
        self.batch_size = classifier.model.batch_size
        self._prepare = replace(classifier, model=self.model).computation("feeding").compute

    def batches(self, rows: Ints, copies: int = 1) -> Iterator[Batch]:
        """A batch for each of these rows of the inputs, in real values."""
        for row in rows:
            loaded = self.inputs.load(np.array([row]), None)
            if loaded.failures:
                raise FaultfirstError(
                    f"{self.inputs.ids[row]} in {self.inputs.source} can no longer be read: "
                    f"{loaded.failures[row]}. Run this again."
                )
            self._prepare(loaded.items)
            batch = self._seen.pop()
            if isinstance(batch, Mapping):
                yield {name: np.repeat(values, copies, axis=0) for name, values in batch.items()}
            else:
                yield np.repeat(batch, copies, axis=0)

    def _note(self, batch: Batch) -> Array:
        self._seen.append(batch)
        return np.zeros((1, 2))
