"""Outputs of which only the answers were kept, perhaps with confidences and runners-up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faultfirst.core.arrays import Array, Floats, Ints
from faultfirst.core.classes import OTHER, Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Outputs
from faultfirst.core.raw_scores import normalised
from faultfirst.core.remarks import quoted

NO_ANSWER = -1
_ASSUMED_CONFIDENCE = 0.9  # The same for every input, so it orders none before another.
_WEIGHT_OF_OTHER = 1e-3


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers(Outputs):
    """Here `scores` has a column for each column of `listed`, and is NaN where none was kept."""

    listed: Ints  # inputs × places: the answer, then any runners-up, then NO_ANSWER
    count: int  # of the classes

    @classmethod
    def of(cls, written: Array, confidences: Floats | None = None, **fields: Any) -> Self:
        """From classes' names or numbers, one row an input. An empty name is no runner-up."""
        written = np.reshape(written, (len(written), -1))
        distinct, places = np.unique(written, return_inverse=True)
        texts = list(map(str, distinct.tolist()))
        classes = open_classes(filter(None, texts))
        found = np.array([classes.find(text) if text else NO_ANSWER for text in texts])
        scores = np.full(written.shape, np.nan) if confidences is None else confidences
        return cls(
            np.reshape(scores, written.shape).astype(np.float32),
            listed=found[places].reshape(written.shape),
            count=classes.count,
            class_names=classes.names,
            **fields,
        )

    @property
    def has_scores(self) -> bool:
        return False

    @property
    def class_count(self) -> int:
        return self.count

    @cached_property
    def answers(self) -> Array:
        return self.listed[:, 0]

    @cached_property
    def confidences(self) -> Floats:
        return self.scores[:, 0]

    @cached_property
    def probabilities(self) -> Floats:
        """A stand-in for rankers: what the listed classes leave is spread over the rest."""
        is_kept = (self.listed != NO_ANSWER) & ~np.isnan(self.scores)
        is_kept[:, 0] = True
        shares = np.where(is_kept, np.nan_to_num(self.scores, nan=_ASSUMED_CONFIDENCE), 0)
        cells = np.nonzero(is_kept)[0], self.listed[is_kept]
        spread = np.ones((len(self), self.count), np.float32)
        if self.class_names and OTHER in self.class_names:
            spread[:, self.class_names.index(OTHER) :] = _WEIGHT_OF_OTHER
        spread[cells] = 0
        left = np.maximum(1 - shares.sum(axis=1), 0)
        spread *= (left / np.maximum(spread.sum(axis=1), _WEIGHT_OF_OTHER))[:, None]
        np.minimum(spread, 0.999 * shares[:, :1], out=spread)  # The answer stays the likeliest.
        spread[cells] = shares[is_kept]
        return normalised(spread)

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, scores=self.scores[rows], listed=self.listed[rows])

    def with_columns(self, columns: Ints, names: tuple[str, ...] | None) -> Self:
        place_of = {old: new for new, old in enumerate(columns.tolist())}
        wanted = Classes(len(columns), names)
        return self._renumbered({old: place_of.get(old) for old in self._used}, wanted)

    def among(self, classes: Classes) -> Self:
        """The same answers, each found among `classes` by its name or number."""
        return self._renumbered({old: classes.find(self._name(old)) for old in self._used}, classes)

    @property
    def _used(self) -> list[int]:
        return np.unique(self.listed[self.listed != NO_ANSWER]).tolist()

    def _name(self, index: int) -> str:
        return Classes(self.count, self.class_names).name(index)

    def _renumbered(self, new_by_old: dict[int, int | None], classes: Classes) -> Self:
        table = np.full(self.count + 1, NO_ANSWER)
        for old, new in new_by_old.items():
            if new is None:
                raise FaultfirstError(
                    f"{self.source} answers {quoted(self._name(old))}, which is not a class. "
                    + classes.advice(self._name(old))
                )
            table[old] = new
        names, count = classes.names, classes.count
        return replace(self, listed=table[self.listed], count=count, class_names=names)


def open_classes(*answers_by_model: Iterable[str]) -> Classes:
    """The classes that were answered, and OTHER for any more that the labels may hold."""
    names = Classes.distinct(*(set(answers) - {OTHER} for answers in answers_by_model))
    if all(name.isdecimal() for name in names):
        names = [str(number) for number in range(max(map(int, names)) + 1)]
    return Classes(len(names) + 1, (*names, OTHER))
