"""The page of a comparison: the recommendation, each interval against the limit, and the table."""

import math
from dataclasses import dataclass

from faultfirst.analyses.compare.findings import Comparison
from faultfirst.report import gate_wording as wording
from faultfirst.report.page import render

TONES = {"pass": "good", "fail": "bad", "undecided": "warn"}
_NARROWEST = 0.01


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def at(self, change: float) -> str:
        share = (min(max(change, self.low), self.high) - self.low) / (self.high - self.low)
        return f"{100 * share:.2f}%"

    @property
    def ticks(self) -> list[float]:
        width = self.high - self.low
        unit = 10.0 ** math.floor(math.log10(width / 6))
        step = next(unit * times for times in (1, 2, 5, 10) if width / (unit * times) <= 6)
        return [n * step for n in range(math.ceil(self.low / step), int(self.high / step) + 1)]


def axis_for(result: Comparison) -> Axis:
    """A ruined candidate runs off the edge, so that the close calls stay readable."""
    unit = max(result.max_drop, _NARROWEST)
    low = max(min(own.change.low for own in result.candidates), -6 * unit)
    high = min(max(own.change.high for own in result.candidates), 3 * unit)
    return Axis(min(low, -unit) - unit / 4, max(high, 0) + unit / 4)


def comparison_page(result: Comparison) -> str:
    return render(
        "comparison.html",
        result=result,
        standings=wording.in_preferred_order(result),
        columns=wording.comparison_columns(result),
        axis=axis_for(result),
        tones=TONES,
        wording=wording,
    )
