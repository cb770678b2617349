"""What the labels are for: a ranking, or a gate."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from faultfirst.core.arrays import Ints
from faultfirst.core.pool import Pool
from faultfirst.report.labelling.cards import Card


class Advice(ABC):
    """What a job makes of some labels. The methods take the pool as it is now, with newer ones."""

    rows: Ints  # The inputs to label, the most useful first.

    @abstractmethod
    def card(self, pool: Pool, position: int) -> Card: ...

    @abstractmethod
    def shown(self, pool: Pool) -> dict[str, Any]:
        """The page's `tally`, its `panel`, and its `ending` for when no card is left."""


class Job(ABC):
    heading: str
    hides_answers: bool
    sheet: Path
    pool: Pool  # With the labels that the folder's command was given.

    @abstractmethod
    def first_advice(self, pool: Pool) -> Advice:
        """Something to start from at once."""

    @abstractmethod
    def advise(self, pool: Pool) -> Advice:
        """May take seconds."""

    @abstractmethod
    def parting_words(self, pool: Pool) -> str: ...
