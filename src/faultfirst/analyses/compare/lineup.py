"""Bring candidates that were each read beside the original onto the same rows and classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from faultfirst.analyses.compare.entrants import Entrant
from faultfirst.core.arrays import Ints
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import quoted


class Lineup:
    def __init__(self, name: str, first: Pool) -> None:
        self.name, self.ids, self.classes = name, first.ids, first.classes
        self.before = first.with_role("original")[0].answers
        self.entrants: list[Entrant] = []

    def add(self, name: str, pool: Pool, **costs: Any) -> None:
        entrant, rows = Entrant.of(name, pool, **costs), self._rows_of(name, pool)
        answers, before = entrant.answers, pool.with_role("original")[0].answers
        if pool.classes != self.classes:
            if before.ndim > 1 and pool.classes.count != self.classes.count:
                raise self._misfit(name, "other classes than")
            numbers = self._admit(pool.classes)
            if before.ndim == 1:
                answers, before = numbers[answers], numbers[before]
            elif (numbers != np.arange(len(numbers))).any():
                raise self._misfit(name, "other classes than")
        # An original without ids or class names was matched to each candidate by position.
        if pool.task.differ(before, self.before[rows]).any():
            raise self._misfit(name, "its rows or classes in another order than")
        self.entrants.append(replace(entrant, rows=rows[entrant.rows], answers=answers))

    def _rows_of(self, name: str, pool: Pool) -> Ints:
        every = np.arange(len(pool))
        is_same = pool.ids.names == self.ids.names
        rows = every if is_same else self.ids.rows_of(pool.ids.take(every.tolist()))
        if len(rows) != len(self.ids) or UNKNOWN in rows or np.bincount(rows).max() > 1:
            raise self._misfit(name, "other inputs than")
        return rows

    def _admit(self, classes: Classes) -> Ints:
        """Our number for each of these classes. Ours grow by any that only this pair answers."""
        own = self.classes
        if not (classes.names and own.names) or own.names[: classes.count] == classes.names:
            self.classes = max(own, classes, key=lambda each: (each.count, bool(each.names)))
            return np.arange(classes.count)
        names = (*own.names, *(name for name in classes.names if own.find(name) is None))
        self.classes = Classes(len(names), names)
        return np.array([self.classes.find(name) or 0 for name in classes.names])

    def _misfit(self, name: str, how: str) -> FaultfirstError:
        return FaultfirstError(
            f"The candidate {quoted(name)} has {how} {quoted(self.name)}. Give every model the "
            "same inputs and classes, with their ids and names."
        )
