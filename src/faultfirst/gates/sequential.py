"""Bounds on a change in the mean score that hold however often one looks.

Where two models disagree, an input's outcome is the second one's score minus the first one's, from
-1 to 1. The disagreements stand in a random order that reads no label. Bettors walk down it with
stakes that read no label either, and a net gain against which they grow rich is ruled out
(Waudby-Smith and Ramdas, 2024).

An input without a label counts at its worst for the bettors, and their wealth rises with every
outcome. So whichever labels are given, they are no richer than at some point of the one walk with
all labels, and Ville's inequality bounds that walk as a whole. Nothing needs to know who chose a
label, or why another is missing.

Each bettor's capital is spread over several fixed stakes. Half of it takes the judges' expected
gain on each disagreement as a control variate. The other half ignores them, so a useless judge
costs few labels.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sized
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Literal, NamedTuple, Self

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats, Ints
from faultfirst.core.ids import Ids
from faultfirst.core.outputs import Outputs

Verdict = Literal["pass", "fail", "undecided"]

ROUNDING = 1e-12  # A drop of exactly the limit passes, however it was rounded.

_FEWEST_GAPS_TO_STOP = 100
_HALVINGS = 24

VARIANCE = 0.65  # Of an outcome: on about a third of the disagreements, both models are wrong.
MOST_AT_STAKE = 0.95  # Of a bettor's wealth, on one input.
USUAL_LEAD = 0.5  # How far the mean outcome tends to lie from a limit.
_BOLDEST = 1.5
_STEP = 1.8

# Bettors who subtract a judge's hint from each outcome face less noise, and so stake more. The
# others keep enough capital that a useless judge costs few labels.
_HINTED_SHARE, _HINT_WEIGHT, _HINTED_BOLDNESS = 0.5, 0.6, 1.3

_PRICE_OF_HEDGING = 0.3  # In log wealth: the best bettor holds only a part of the capital.
_GUESS_ERROR = 0.1
_BLIND_GUESS, _BLIND_ERROR = -0.15, 0.2  # Without scores: compression breaks more than it mends.
_VAGUE_SHARE = 0.25
_EARLY = 0.15


@dataclass(frozen=True)
class Interval:
    """`estimate` is None until the labels allow one."""

    estimate: float | None
    low: float
    high: float


class Risks(NamedTuple):
    """The chance that an interval's low end, and its high end, is wrong at any look."""

    low: float
    high: float
    # Where `low` may grow, the stakes stay those for this risk, so that no pass is bet on twice.
    low_at_most: float | None = None


def verdict(change: Interval, max_drop: float) -> Verdict:
    limit = -max_drop - ROUNDING
    if change.low >= limit:
        return "pass"
    return "fail" if change.high < limit else "undecided"


def all_of(*parts: Verdict, doubts: Sized = ()) -> Verdict:
    """A pass needs every part's, and no doubt. So the parts share no risk of a wrong pass."""
    if "fail" in parts:
        return "fail"
    return "undecided" if "undecided" in parts or len(doubts) else "pass"


def within(interval: Interval, least: float, most: float) -> Interval:
    """Cut an interval down to the values that the known labels leave possible."""
    if least == most:
        return Interval(least, least, most)
    low, high = max(interval.low, least), min(interval.high, most)
    if low > high:
        return Interval(None, least, most)
    if interval.estimate is None:
        return Interval(None, low, high)
    return Interval(min(max(interval.estimate, low), high), low, high)


def as_shares(counts: Interval, inputs: int) -> Interval:
    estimate = None if counts.estimate is None else counts.estimate / inputs
    return Interval(estimate, counts.low / inputs, counts.high / inputs)


@dataclass(frozen=True)
class Outcomes:
    """In the drawn order, the least and the most that each input may add to the net gain.

    They have an integer type where every outcome is a whole number, as is then the net gain.
    """

    worst: Array
    best: Array
    hints: Floats | None = None  # A guess at each outcome that reads no label.

    @classmethod
    def of(
        cls,
        gains: Bools,
        losses: Bools,
        may_gain: Bools,
        may_lose: Bools,
        hints: Floats | None = None,
    ) -> Self:
        """`gains` and `losses` are known ones; `may_gain` and `may_lose` mark unlabelled inputs."""
        known = gains.astype(np.int8) - losses
        return cls(known - may_lose, known + may_gain, hints)

    @classmethod
    def between(
        cls, original: Outputs, candidate: Outputs, labels: Array, rows: Ints, hints: Floats | None
    ) -> Self:
        """On these `rows`. Where the candidate gave no answer, it scores 0 by any label."""
        task, is_answered = candidate.task, candidate.is_answered[rows]
        before, after, labels = original.answers[rows], candidate.answers[rows], labels[rows]
        known = task.is_known(labels)
        gains = np.zeros(len(known), np.int8 if task.is_all_or_nothing else float)
        gains[known] = task.score(after[known], labels[known]) * is_answered[known]
        gains[known] -= task.score(before[known], labels[known]).astype(gains.dtype)
        return cls(gains - ~known, gains + (~known & is_answered), hints)

    def __len__(self) -> int:
        return len(self.worst)

    def __neg__(self) -> Self:
        return type(self)(-self.best, -self.worst, None if self.hints is None else -self.hints)

    @property
    def is_known(self) -> Bools:
        return self.worst == self.best

    @cached_property
    def reach(self) -> int:
        """How far to walk. Any end is valid, and where most are unlabelled it only costs time."""
        known = self.is_known
        excess = np.cumsum(np.where(known, -1, 1))
        useful = np.flatnonzero(known & (excess <= _FEWEST_GAPS_TO_STOP))
        return int(useful[-1]) + 1 if len(useful) else 0


# How much each bettor stakes, and how the capital is shared among them.
#
# None of this can make a verdict invalid. A poor choice only costs labels.


def stakes_from(meekest: float, boldest: float = _BOLDEST) -> Floats:
    count = max(math.ceil(math.log(boldest / meekest, _STEP)), 0) + 1
    return boldest / _STEP ** np.arange(count)


def shares_of_capital(stakes: Floats, count: int) -> Floats:
    """Each stake is Kelly's for one lead of the mean of `count` outcomes over the limit.

    It gets capital as that lead is likely, and as more capital would shorten its walk: not if it
    wins at once anyway, and not if it needs every label anyway.
    """
    leads = stakes * VARIANCE
    growth = count * leads**2 / (2 * VARIANCE)
    weights = bell(leads, USUAL_LEAD) * leads * growth / (3 + growth) ** 2
    return weights / weights.sum()


def bell(gaps: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (gaps / width) ** 2) / width


# Bounds on the net gain over these very inputs, which are drawn without replacement.


def net_gain(outcomes: Outcomes, risks: Risks, estimate: float | None = None) -> Interval:
    """The sum of the outcomes."""
    least, most = outcomes.worst.sum().item(), outcomes.best.sum().item()
    if least == most:
        return Interval(least, least, most)
    low, high = _lower_bound(outcomes, risks.low), -_lower_bound(-outcomes, risks.high)
    return within(Interval(estimate, low, high), least, most)


def _lower_bound(outcomes: Outcomes, risk: float) -> float:
    least, most = outcomes.worst.sum().item(), outcomes.best.sum().item()
    if not outcomes.reach:
        return least
    walk = Walk(outcomes, outcomes.reach)

    def is_ruled_out(total: float) -> bool:
        return bool(walk.wealth(total).max() >= 1 / risk)

    if isinstance(least, float):
        return last_true(is_ruled_out, least, most)
    return least + bisect_left(range(least, most + 1), True, key=lambda x: not is_ruled_out(x))


def last_true(
    holds: Callable[[float], bool], inside: float, outside: float, halvings: int = _HALVINGS
) -> float:
    for _ in range(halvings):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


class Walk:
    """The first `steps` outcomes, with unlabelled ones at their worst."""

    def __init__(self, outcomes: Outcomes, steps: int) -> None:
        count = len(outcomes)
        self.seen = outcomes.worst[:steps].astype(float)
        self.before = np.cumsum(self.seen) - self.seen
        self.left = count - np.arange(steps)
        first = stakes_from(1.2 / math.sqrt(count))
        shares = shares_of_capital(first, count)
        # A lead in the total is shared by ever fewer inputs, so each of them tells more.
        stakes = first[:, None] * (count / self.left)
        # Each team has its capital, its stakes, its outcomes, and the least that one could be.
        self.teams: list[tuple[Floats, Floats, Floats, Floats | float]]
        self.teams = [(shares, stakes, self.seen, -1.0)]
        if outcomes.hints is not None:
            hints = _HINT_WEIGHT * outcomes.hints.astype(float)
            mean = np.cumsum(hints[::-1])[::-1][:steps] / self.left
            highest = np.maximum.accumulate(hints[::-1])[::-1][:steps]
            corrected, floor = self.seen - hints[:steps] + mean, mean - highest - 1
            self.teams = [
                ((1 - _HINTED_SHARE) * shares, stakes, self.seen, -1.0),
                (_HINTED_SHARE * shares, _HINTED_BOLDNESS * stakes, corrected, floor),
            ]

    def wealth(self, total: float) -> Floats:
        """After each step, from a capital of 1, betting that the net gain exceeds `total`."""
        fair = (total - self.before) / self.left
        wealth = np.zeros(len(fair))
        for shares, stakes, outcomes, floor in self.teams:
            affordable = MOST_AT_STAKE / np.maximum(fair - floor, 1e-9)
            growth = np.log1p(np.minimum(stakes, affordable) * (outcomes - fair)).cumsum(axis=1)
            wealth += shares @ np.exp(np.clip(growth, -100, 100))
        return wealth


# About how far down the order a verdict lies. It sizes the next round, and decides nothing.


def steps_to_a_verdict(
    drawn: Array, count: int, limit: float, guess: float | None, risks: Risks, *, is_finite: bool
) -> tuple[float, float]:
    """An early quantile and the mean, given the outcomes `drawn` so far of `count`.

    `limit` and `guess` are for their mean.
    """
    done = len(drawn)
    rest = np.linspace(-1, 1, 400)  # The mean of the outcomes to come.
    guess, error = (_BLIND_GUESS, _BLIND_ERROR) if guess is None else (guess, _GUESS_ERROR)
    informed = bell(rest - guess, math.sqrt(error**2 + VARIANCE / count))
    chances = _VAGUE_SHARE * bell(rest - limit, USUAL_LEAD) + (1 - _VAGUE_SHARE) * informed
    if done:
        surprise = done * (rest - drawn.mean()) ** 2 / (2 * VARIANCE)
        chances *= np.exp(surprise.min() - surprise)
    leads = (drawn.sum() + rest * (count - done)) / count - limit
    evidence = _PRICE_OF_HEDGING - np.log(np.where(leads > 0, risks.low, risks.high))
    steps = 2 * VARIANCE * evidence / np.maximum(leads**2, 1e-12)
    if is_finite:
        steps = 1 / (1 / steps + 1 / count)
    chances = chances * (steps > done) + 1e-300
    early = np.quantile(steps, _EARLY, weights=chances, method="inverted_cdf")
    return float(early), float(np.average(np.minimum(steps, count), weights=chances))


# The one random order in which every candidate's disagreements are labelled.


def drawn_order(ids: Ids, seed: int) -> Ints:
    """All rows. Two inputs keep their order whatever else is given, in whatever order."""
    names = ids.names or range(len(ids))
    texts = (f"{seed}:{name}".encode(errors="backslashreplace") for name in names)
    keys = b"".join([blake2b(text, digest_size=8).digest() for text in texts])
    return np.argsort(np.frombuffer(keys, "<u8"))


def drawn_places(ids: Ids, seed: int) -> Ints:
    """Where each row stands in that order."""
    return np.argsort(drawn_order(ids, seed))
