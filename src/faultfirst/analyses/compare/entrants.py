"""The little that a comparison needs of each model: its costs, and where it answers otherwise."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from faultfirst.core.arrays import Array, Floats, Ints
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool

_LEAST_PROBABILITY = 1e-10  # A probability that was rounded to 0 would make a divergence infinite.
_VALUES_A_PIECE = 2**18
_OWN_OPINION = 0.5  # The original overrates its own answers by about twice.
_ARRAYS = ("rows", "answers", "hints")


@dataclass(frozen=True, kw_only=True, eq=False)
class Entrant:
    name: str
    rows: Ints  # Where it answers otherwise than the original.
    answers: Array  # On those rows.
    hints: Floats | None  # On those rows, the gain that the judges expect.
    guess: float | None  # At the mean gain on those rows.
    divergence: float | None
    size: int | None = None
    latency: float | None = None
    model: dict[str, Any]

    @classmethod
    def of(cls, name: str, pool: Pool, **costs: Any) -> Self:
        """The pool's candidate, which must have an original beside it."""
        candidate, (original,) = pool.candidate, pool.with_role("original")
        rows = np.flatnonzero(pool.is_flip)
        after, before = candidate.answers[rows], original.answers[rows]

        def expected_gain(model: Outputs) -> Floats:
            chance_of, chances = pool.task.chance_of, model.take(rows).probabilities
            return chance_of(after, chances) - chance_of(before, chances)

        hints, guess = None, None
        if len(rows) and (judges := pool.with_role("judge")):
            hints = np.mean([expected_gain(judge) for judge in judges], axis=0)
        if len(rows) and original.has_scores:
            guess = _OWN_OPINION * float(expected_gain(original).mean())
        has_scores = original.has_scores and candidate.has_scores
        return cls(
            name=name,
            rows=rows,
            answers=after,
            hints=hints,
            guess=guess,
            divergence=divergence(original, candidate) if has_scores else None,
            model=candidate.record,
            **costs,
        )

    def in_order(self, places: Ints) -> Self:
        """With its rows sorted by their places in the drawn order."""
        order = np.argsort(places[self.rows])
        hints = None if self.hints is None else self.hints[order]
        return replace(self, rows=self.rows[order], answers=self.answers[order], hints=hints)


def divergence(original: Outputs, candidate: Outputs) -> float:
    """The mean KL(original ‖ candidate) of an input, in nats."""
    step, total = _VALUES_A_PIECE // original.class_count + 1, 0.0
    for start in range(0, len(original), step):
        p, q = (
            model.task.distributions(model.probabilities[start : start + step])
            for model in (original, candidate)
        )
        ratios = np.maximum(p, _LEAST_PROBABILITY) / np.maximum(q, _LEAST_PROBABILITY)
        total += float((p * np.log(ratios)).sum(dtype=float))
    return max(total / len(original), 0.0)


def packed(entrants: Sequence[Entrant]) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    """As JSON values and named arrays."""
    facts = [{k: v for k, v in vars(each).items() if k not in _ARRAYS} for each in entrants]
    arrays = {f"{k}_{n}": getattr(each, k) for n, each in enumerate(entrants) for k in _ARRAYS}
    return facts, {name: array for name, array in arrays.items() if array is not None}


def unpacked(facts: Sequence[Mapping[str, Any]], arrays: Mapping[str, Array]) -> Iterator[Entrant]:
    for number, own in enumerate(facts):
        yield Entrant(**{**own, **{key: arrays.get(f"{key}_{number}") for key in _ARRAYS}})
