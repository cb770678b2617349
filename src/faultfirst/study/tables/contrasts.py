"""A difference between two scores, and two questions about it.

Does it hold on these subjects, allowing for the sampling of rows and for training seeds? And does
it carry across datasets?

The first interval is Student's, with Welch and Satterthwaite's degrees of freedom, from two parts.

- Rows: a dataset's subjects all leave out the same rows in the jackknife, so twins add no
  certainty. Without jackknife.csv, two rankers are taken to be unrelated.
- Seeds: each network adds the variance of its mean over its seeds. One that was trained once is
  taken to vary as the natural subjects' networks do. If none has several seeds, a dataset's
  networks stand in for seeds. Equal seeds count once, and users' and published models have none.

The second answer is never more decided than the first.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from faultfirst.core.arrays import Array, Bools, Floats, Ints
from faultfirst.study.tables.results import NATURAL, REPLICATES, Comparison, jackknife_metric

CONTRAST_NOTE = (
    "A 95% interval on these subjects allows for the sampling of ranked rows and for training "
    "seeds. One across datasets takes one mean a dataset."
)
_SUBJECT = "subject"
_NO_VARIANCE = 1e-20
# Without a jackknife: the variance of the difference of two unrelated orders, times the faults.
_MOST_VARIANCE = {"apfd": 1 / 6, "pfd50": 1 / 2}

Variance = tuple[float, float]  # and its degrees of freedom


@dataclass(frozen=True)
class Estimate:
    mean: float = math.nan
    error: float = math.nan
    freedom: float = math.nan
    obstacle: str = ""  # why it has no interval

    def bounds(self, risk: float = 0.05) -> tuple[float, float]:
        margin = float(stdtrit(self.freedom, 1 - risk / 2)) * self.error
        return self.mean - margin, self.mean + margin

    def __str__(self) -> str:
        low, high = self.bounds()
        return f"{self.mean:+.3f}" + ("" if self.obstacle else f" [{low:+.3f}, {high:+.3f}]")


class _Network(NamedTuple):
    dataset: int
    weight: float
    seeds: Floats  # the mean difference with each


@dataclass(frozen=True)
class Contrast:
    """`differences` has one value a subject and seed, and `replicates` its jackknife."""

    name: str
    subjects: pd.DataFrame
    differences: pd.Series
    replicates: Floats | None = None
    most_variance: float = 0
    natural: Callable[[], "Contrast | None"] = lambda: None  # the same, on natural inputs
    is_coarse: bool = False  # Such values, as tenths, can all agree by luck.

    @property
    def fewest_seeds(self) -> int:
        return min(Counter(self.differences.index.get_level_values(_SUBJECT)).values())

    @cached_property
    def here(self) -> Estimate:
        mean, seeds = float(self._weights @ self.differences.to_numpy()), self._from_seeds()
        if seeds is None:
            return Estimate(mean, obstacle="one training of one network shows no seed's effect")
        parts = [*seeds, *self._from_rows()]
        total = sum(variance for variance, _ in parts)
        if self.is_coarse and total < _NO_VARIANCE:
            return Estimate(mean, obstacle="every training gave the same value")
        # Welch and Satterthwaite's degrees of freedom.
        freedom = total**2 / sum(v**2 / df for v, df in parts) if total > 0 else 1
        return Estimate(mean, math.sqrt(total), freedom)

    @cached_property
    def by_dataset(self) -> Floats:
        values = self.differences.to_numpy()
        return np.array([np.average(values[x], weights=self._weights[x]) for x in self._datasets])

    @property
    def across(self) -> Estimate:
        mean, count = float(self.by_dataset.mean()), len(self.by_dataset)
        if count < 2:
            return Estimate(mean, obstacle="there is one dataset")
        if self.is_coarse and self.by_dataset.var() < _NO_VARIANCE:
            return Estimate(mean, obstacle="every dataset gave the same value")
        return Estimate(mean, self.by_dataset.std(ddof=1) / math.sqrt(count), count - 1)

    def columns(self) -> dict[str, float]:
        ends = dict(zip(("low", "high"), self.here.bounds(), strict=True))
        ends |= dict(zip(("across_low", "across_high"), self.across.bounds(), strict=True))
        return {"difference": self.here.mean, **ends}

    @cached_property
    def _places(self) -> Ints:
        """Where each difference's subject is in `subjects`."""
        names = self.differences.index.get_level_values(_SUBJECT)
        return pd.Index(self.subjects[_SUBJECT]).get_indexer(names)

    def _fact(self, name: str) -> Array:
        return self.subjects[name].to_numpy()[self._places]

    @cached_property
    def _weights(self) -> Floats:
        """Each subject counts alike, however many seeds it has."""
        return 1 / np.bincount(self._places)[self._places] / len(self.subjects)

    @cached_property
    def _datasets(self) -> list[Bools]:
        return _groups(self._fact("dataset"))

    @cached_property
    def _networks(self) -> list[_Network]:
        values, seeds = self.differences.to_numpy(), self.differences.index.get_level_values(1)
        # A published model, or a user's, is what it is: no seed could have made it otherwise.
        is_trained = (self._fact("role") != "own") & (self._fact("kind") != "deployed")
        return [
            _Network(
                dataset,
                self._weights[within & own].sum(),
                np.array([values[within & own][x].mean() for x in _groups(seeds[within & own])]),
            )
            for dataset, within in enumerate(self._datasets)
            for own in _groups(self._fact("network"))
            if (within & own & is_trained).any()
        ]

    def _from_seeds(self) -> list[Variance] | None:
        parts = [
            (x.weight**2 * x.seeds.var(ddof=1) / len(x.seeds), len(x.seeds) - 1.0)
            for x in self._networks
            if len(x.seeds) > 1
        ]
        if not (once := sum(x.weight**2 for x in self._networks if len(x.seeds) == 1)):
            return parts
        natural = self.natural()
        spread = (natural and natural._seed_spread()) or self._seed_spread()
        return [*parts, (once * spread[0], spread[1])] if spread else None

    def _seed_spread(self) -> Variance | None:
        """Pooled over the networks that have several seeds. With none, the networks of one dataset
        stand in for seeds, though they differ in more than that.
        """
        by_dataset = [
            np.array([x.seeds.mean() for x in self._networks if x.dataset == dataset])
            for dataset in range(len(self._datasets))
        ]
        for groups in ([x.seeds for x in self._networks], by_dataset):
            if freedom := sum(len(group) - 1 for group in groups if len(group)):
                return sum(len(x) * x.var() for x in groups if len(x)) / freedom, freedom
        return None

    def _from_rows(self) -> list[Variance]:
        """A dataset's subjects share their rows, and so their luck."""
        weights, freedom = self._weights, len(REPLICATES) - 1
        if self.replicates is None:
            faults = self._fact("faults")
            shares = sum(weights[x].sum() ** 2 / faults[x].min() for x in self._datasets)
            return [(shares * self.most_variance, 1e6)]
        return [
            ((weights[x] @ self.replicates[x]).var() * freedom, freedom) for x in self._datasets
        ]


def _groups(names: Any) -> list[Bools]:
    return [np.asarray(names == name) for name in dict.fromkeys(names)]


def lead(comparison: Comparison, leader: str, rival: str) -> Contrast:
    """One ranker's score minus another's, on the subjects and seeds of the comparison."""
    results, rows, metric = comparison.results, comparison.rows, comparison.metric

    def natural() -> Contrast | None:
        pair = comparison.whole.compare(NATURAL, [leader, rival], metric=metric)
        return lead(pair, leader, rival) if len(pair.rows) and len(pair.rankers) == 2 else None

    scores = results.by_repeat(metric, comparison.labels)
    scores = scores[scores.index.isin(rows[_SUBJECT], level=_SUBJECT)]
    name = jackknife_metric(metric, comparison.labels)
    first, second = (results.replicates(x, name, scores.index) for x in (leader, rival))
    return Contrast(
        results.ranker_title(rival),
        rows,
        scores[leader] - scores[rival],
        None if first is None or second is None else first - second,
        _MOST_VARIANCE.get(metric, _MOST_VARIANCE["apfd"]),
        natural,
    )
