"""What the labels are for: a ranking, or a gate."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from faultfirst.core.arrays import Bools, Ints
from faultfirst.core.pool import Pool
from faultfirst.report.labelling.cards import Card


class Advice(ABC):
    """What a job makes of some labels. The methods take the pool as it is now, with newer ones."""

    rows: Ints  # The inputs to label, the most useful first.

    @abstractmethod
    def card(self, pool: Pool, position: int) -> Card: ...

    @abstractmethod
    def shown(self, pool: Pool) -> dict[str, Any]:
        """The page's `tally`, its `panel`, and its `ending` unless more cards are to come."""


class Job(ABC):
    heading: str
    hides_answers: bool
    sheet: Path
    sheet_keeps_given: bool
    pool: Pool  # With the labels that the folder's command was given.

    @abstractmethod
    def open_inputs(self, moved_to: str | None, text_column: str | None) -> None: ...

    @abstractmethod
    def card(self, pool: Pool, row: int) -> Card: ...

    @abstractmethod
    def first_advice(self, pool: Pool) -> Advice:
        """Something to start from at once, provided that the pool's labels are for its inputs."""

    @abstractmethod
    def advise(self, pool: Pool) -> Advice:
        """May take seconds."""

    @abstractmethod
    def finish(self, pool: Pool) -> str:
        """Bring the folder's results up to date, and say where things stand."""


def differences(one: Pool, other: Pool) -> Bools:
    return one.task.differ(one.labels, other.labels) | (one.is_unsure != other.is_unsure)
