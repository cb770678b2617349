"""The benchmark's results, as lines of Markdown."""

from dataclasses import dataclass

import numpy as np

from benchmarks.measuring import Measurement

HEADER = (
    "| stage | rows | CPU s | MB | plain: CPU s | MB | timed on | times faster | differs by |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Row:
    name: str
    count: int
    ours: Measurement
    plain: Measurement | None = None  # scaled to `count`
    timed_on: int | None = None

    def __str__(self) -> str:
        cells = [self.name, f"{self.count:,}", *_cost(self.ours)]
        if self.plain:
            ratio = self.plain.seconds / self.ours.seconds
            timed_on = f"{self.timed_on:,}" if self.timed_on else ""
            cells += [*_cost(self.plain), timed_on, _rounded(ratio), self._difference()]
        return f"| {' | '.join(cells + [''] * (9 - len(cells)))} |"

    def _difference(self) -> str:
        if not self.plain or self.plain.first_rows is None or self.ours.first_rows is None:
            return ""
        count = min(len(self.plain.first_rows), len(self.ours.first_rows))
        return f"{np.abs(self.plain.first_rows[:count] - self.ours.first_rows[:count]).max():.0e}"


def _cost(measurement: Measurement) -> list[str]:
    return [_rounded(measurement.seconds), f"{measurement.peak_mb:,}"]


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
