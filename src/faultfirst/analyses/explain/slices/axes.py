"""A property cut into bins, so that every condition on it is a run of neighbouring bins."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from faultfirst.analyses.explain.properties import Category, Property, Quantity
from faultfirst.analyses.explain.slices.evidence import LEAST_FLIPS
from faultfirst.core.arrays import Array, Bools, Floats, Ints

_TAIL = np.array([0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.085])
_QUANTILES = np.r_[_TAIL, np.linspace(0.1, 0.9, 41), 1 - _TAIL[::-1]]
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Axis:
    name: str
    codes: Ints  # Each input's bin. The last one is for inputs that meet no condition.
    bins: int
    runs: Ints  # (conditions, 2): the first bin, and the one after the last.
    words: Callable[[int, int], str]
    bands: Ints | None = None  # Further runs, open at neither end, that are tried alone.

    @property
    def coarse_runs(self) -> Ints:
        return self.runs if self.bands is None else self.runs[:: len(self.runs) // 36 + 1]

    def sums(self, weights: Floats, runs: Ints) -> Floats:
        table = np.stack([np.bincount(self.codes, row, self.bins) for row in weights])
        return over_runs(table, runs, axis=1)

    def members(self, run: Ints) -> Bools:
        return (self.codes >= run[0]) & (self.codes < run[1])


def over_runs(table: Array, runs: Ints, axis: int) -> Floats:
    running = np.insert(table.cumsum(axis), 0, 0, axis)
    return running.take(runs[:, 1], axis) - running.take(runs[:, 0], axis)


def single_bins(count: int) -> Ints:
    return np.c_[:count, 1 : count + 1]


def axis_of(feature: Property) -> Axis | None:
    """None for a property that parts no inputs from others."""
    return _of_category(feature) if isinstance(feature, Category) else _of_quantity(feature)


def _of_category(category: Category) -> Axis | None:
    counts = np.bincount(category.codes + 1, minlength=len(category.levels) + 1)[1:]
    kept = np.flatnonzero((counts >= LEAST_FLIPS) & (counts < len(category.codes)))
    if not len(kept):
        return None
    bin_of = np.full(len(counts) + 1, len(kept))
    bin_of[kept] = np.arange(len(kept))

    def words(first: int, _: int) -> str:
        level = category.levels[kept[first]]
        return category.wording.format(name=_short(category.name), level=_short(level))

    runs = single_bins(len(kept))
    return Axis(category.name, bin_of[category.codes], len(kept) + 1, runs, words)


def _of_quantity(quantity: Quantity) -> Axis | None:
    is_known = ~np.isnan(quantity.values)
    cuts = _cuts(quantity.values[is_known])
    if not len(cuts):
        return None
    last = len(cuts) + 1
    codes = np.where(is_known, np.searchsorted(cuts, quantity.values, "right"), last)

    def shown(cut: float) -> str:
        return str(np.datetime64(int(np.ceil(cut)), "D")) if quantity.is_date else f"{cut:.12g}"

    def words(first: int, after: int) -> str:
        limits = [f"at least {shown(cuts[first - 1])}"] if first else []
        limits += [f"below {shown(cuts[after - 1])}"] if after < last else []
        inside = quantity.values[(codes >= first) & (codes < after)]
        if len(limits) > 1 and len(inside) and inside.min() == inside.max():
            limits = [shown(inside[0])]
        condition = f"{_short(quantity.name)} is {' and '.join(limits)}"
        if quantity.ends and (not first or after == last):
            return f"{quantity.ends[bool(first)]} ({condition})"
        return condition

    inner = range(1, last)
    tails = np.array([*((0, cut) for cut in inner), *((cut, last) for cut in inner)])
    bands = np.array([(low, high) for low in inner for high in inner if low < high])
    return Axis(quantity.name, codes, last + 1, tails, words, bands if len(bands) else None)


def _cuts(values: Floats) -> Floats:
    """Round numbers near some quantiles, and in the widest gaps, where groups part."""
    distinct = np.unique(values)
    if len(distinct) > len(_QUANTILES):
        marks = np.asarray(np.quantile(values, _QUANTILES, method="higher"))
        marked = np.searchsorted(distinct, marks)
        body = distinct[marked[0] : marked[-1] + 1]
        gaps = marked[0] + 1 + np.argsort(np.diff(body))[-3:]
        places = np.setdiff1d(np.r_[marked, gaps], [0])
        slack = len(distinct) // 500
        lows = distinct[np.maximum(places - 1 - slack * ~np.isin(places, gaps), 0)]
        return np.unique(list(map(_roundest, lows, distinct[places])))
    return np.array([_roundest(low, high) for low, high in pairwise(distinct)])


def _roundest(above: float, up_to: float) -> float:
    for digits in range(1, 13):
        for number in ((above + up_to) / 2, up_to):
            if above < (rounded := float(f"{number:.{digits}g}")) <= up_to:
                return rounded
    return up_to


def _short(text: str) -> str:
    text = " ".join("".join(x if x.isprintable() else " " for x in text).split())
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"
