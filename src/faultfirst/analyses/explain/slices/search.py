"""Take the best supported group, set its inputs aside, and look again among the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from faultfirst.analyses.explain.properties import Property
from faultfirst.analyses.explain.slices.axes import axis_of
from faultfirst.analyses.explain.slices.candidates import Candidate, by_properties
from faultfirst.analyses.explain.slices.drift import magnet
from faultfirst.analyses.explain.slices.evidence import LEAST_FLIPS, Evidence, margins
from faultfirst.analyses.explain.slices.regions import Regions
from faultfirst.analyses.explain.slices.words import Words
from faultfirst.core.arrays import Bools
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import quoted, some_of
from faultfirst.files.inputs.texts import Texts

# At most this often, a family (properties, pairs, words, regions, …) raises a false alarm. The
# groups in one overlap so much that the correction is strict, and all together stay under 5%.
LEVEL = 0.01
_MOST_ROUNDS = 8
_MOST_OVERLAP = 0.7
_ALIKE = 0.9
_LEAST_RATE_TO_JOIN = 0.75
_LEAST_CONTRAST = 0.6  # The share of a region that meets a condition, less the rest's.


class Search:
    """Preparing does not look at the flips, so one search serves several compressed models."""

    def __init__(self, pool: Pool, properties: Sequence[Property], seed: int = 0) -> None:
        assert pool.original is not None
        self._margins = margins(pool.original)
        self._axes = list(filter(None, map(axis_of, properties)))
        self._words = self._regions = None
        if isinstance(pool.inputs, Texts):
            self._words = Words([pool.inputs.texts[row] for row in pool.input_rows])
        if pool.embeddings is not None and len(pool) > 2 * LEAST_FLIPS:
            self._regions = Regions(pool.embeddings, seed)

    def slices(self, pool: Pool) -> list[Candidate]:
        found: list[Candidate] = []
        is_flip, is_left = pool.is_flip, np.ones(len(pool), bool)
        for _ in range(_MOST_ROUNDS):
            if (is_flip & is_left).sum() < LEAST_FLIPS:
                break
            best = self._next(is_left, is_flip)
            if best is None:
                break
            _add(found, self._described(best, pool), is_flip, is_left)
            is_left = is_left & ~best.members
        drawing = magnet(pool, is_left)
        return [*found, drawing] if drawing and drawing.p_value <= LEVEL else found

    def _next(self, is_left: Bools, is_flip: Bools) -> Candidate | None:
        evidence = Evidence.among(is_left, is_flip, self._margins)
        others = (each.candidates(evidence) for each in (self._words, self._regions) if each)
        best = _best(chain(by_properties(self._axes, evidence), *others))
        glaring = _best(by_properties(self._axes, Evidence.of_glaring(is_left, is_flip)))
        if not (best and glaring):
            return best or glaring
        flips = [(each.members & is_left & is_flip).sum() for each in (best, glaring)]
        return glaring if flips[1] > 2 * flips[0] else best

    def _described(self, candidate: Candidate, pool: Pool) -> Candidate:
        if candidate.closeness is None:
            return candidate
        assert pool.original is not None
        rows = np.flatnonzero(candidate.members)
        typical = rows[np.argsort(-candidate.closeness[rows], kind="stable")[:3]]
        parts = [f"inputs like {some_of(pool.ids.take(typical))}"]
        if self._words and (words := self._words.telling(candidate.members)):
            parts = [f"texts with words such as {', '.join(map(quoted, words))}"]
        answers, counts = np.unique(pool.original.answers[rows], axis=0, return_counts=True)
        if counts.max() > 0.6 * len(rows):
            name = pool.task.named(answers[counts.argmax()], pool.classes)
            parts.append(f"{counts.max() / len(rows):.0%} of class {name}")
        description = f"a region of the embedding: {', '.join(parts)}"
        if trait := self._trait(candidate.members):
            description += f"; {trait}"
        return replace(candidate, description=description)

    def _trait(self, members: Bools) -> str | None:
        """The plain condition that best tells these inputs from the rest, if one does."""
        weights = np.stack([members / members.sum(), ~members / max((~members).sum(), 1)])
        best, trait = _LEAST_CONTRAST, None
        for axis in self._axes:
            inside, outside = axis.sums(weights, axis.runs)
            place = (inside - outside).argmax()
            if (contrast := inside[place] - outside[place]) > best and axis.name != "class":
                words = axis.words(*axis.runs[place])
                best, trait = contrast, f"{inside[place]:.0%} of it fits: {words}"
        return trait


def _best(candidates: Iterable[Candidate]) -> Candidate | None:
    """A fitted region's test is a strict one, so it may replace a group that has passed."""
    hopeful = [each for each in candidates if each.p_value <= LEVEL or each.is_fitted]
    if not (passed := [each for each in hopeful if each.p_value <= LEVEL]):
        return None
    best = max(hopeful, key=lambda each: each.merit)
    # Of several names for nearly the same inputs, the plainest comes first.
    plain = (x for x in passed if x.kind == "property" and _are_alike(x.members, best.members))
    return next(plain, best)


def _are_alike(members: Bools, others: Bools) -> bool:
    return bool((members & others).sum() >= _ALIKE * (members | others).sum())


def _add(found: list[Candidate], new: Candidate, is_flip: Bools, is_left: Bools) -> None:
    """One that overlaps an earlier slice joins it if it is as bad, and else is only its fringe."""
    for place, old in enumerate(found):
        shared = (old.members & new.members).sum()
        if shared > _MOST_OVERLAP * min(old.members.sum(), new.members.sum()):
            rate, old_rate = is_flip[new.members & is_left].mean(), is_flip[old.members].mean()
            if rate >= _LEAST_RATE_TO_JOIN * old_rate:
                description = f"{old.description}; or {new.description}"
                members = old.members | new.members
                found[place] = replace(old, description=description, members=members)
            return
    found.append(new)
