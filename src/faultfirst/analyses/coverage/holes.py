"""One class's Trust Rips complex, and its holes in terms of the inputs' own rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from faultfirst.analyses.coverage import significance
from faultfirst.analyses.coverage.cycles import enclosing_cycle, shortest_cycle
from faultfirst.analyses.coverage.frames import frame_of
from faultfirst.analyses.coverage.interior import Interiors
from faultfirst.analyses.coverage.landmarks import thinned_rips
from faultfirst.analyses.coverage.rips import Rips
from faultfirst.analyses.coverage.trust import Sample, is_trusted
from faultfirst.core.arrays import Bools, Floats, Ints
from faultfirst.core.task import ONE_CLASS

Kind = Literal["no data", "untested", "unsure", "other class"]


@dataclass(frozen=True)
class TrustRips:
    label: int
    alpha: float
    trusted: Bools  # for every input
    rows: Ints  # the input at each of the complex's points
    error_bound: float
    rips: Rips


def trust_rips(sample: Sample, label: int, alpha: float, *, landmarks: int) -> TrustRips:
    trusted = is_trusted(sample.probabilities, label, alpha)
    chosen, rips = thinned_rips(sample.points[trusted], landmarks)
    rows = np.flatnonzero(trusted)[chosen.rows]
    return TrustRips(label, alpha, trusted, rows, chosen.error_bound, rips)


@dataclass(frozen=True)
class Contents:
    """What lies in a hole. Rows run from the deepest."""

    rows: Ints
    pool_rows: Ints
    lost_rows: Ints  # those of `rows` that the original model trusts
    untested: int  # inputs of the pool that the model trusts as this class
    unsure: int  # predicted as this class, with a confidence under α
    other_class: int

    @property
    def kind(self) -> Kind:
        counts: dict[Kind, int] = {
            "untested": self.untested,
            "unsure": self.unsure,
            "other class": self.other_class,
        }
        return max(counts, key=counts.__getitem__) if any(counts.values()) else "no data"


@dataclass(frozen=True)
class Hole:
    label: int
    birth: float
    death: float
    p_value: float  # corrected for the number of holes tested
    cycle: Ints  # rows of the inputs around it, in order; no step is longer than `birth`
    radius: float
    contents: Contents | None  # None for the smaller holes of a crowded diagram
    _corners: Ints = field(repr=False)
    _weights: Floats = field(repr=False)
    _points: Floats = field(repr=False)

    @property
    def persistence(self) -> float:
        return self.death - self.birth

    @property
    def significant(self) -> bool:
        return self.p_value < significance.LEVEL

    @property
    def opened(self) -> bool:
        """Whether the original model trusts an input in it, and so would close it sooner."""
        return self.contents is not None and len(self.contents.lost_rows) > 0

    @property
    def centre(self) -> Floats:
        return self._weights @ self._points[self._corners]


def locate_holes(
    complex_: TrustRips,
    sample: Sample,
    *,
    holes_tested: int,
    examined: Ints,
    others_too: bool = True,
    pool: Sample | None = None,
    original: Floats | None = None,
) -> Iterator[Hole]:
    """From the most persistent. Those `examined` or significant are looked into."""
    rips = complex_.rips
    diagram = rips.diagram
    p_values = significance.corrected(significance.p_values(diagram), holes_tested)
    closer_look = np.isin(range(len(diagram)), examined) | (p_values < significance.LEVEL)
    frames = {hole: frame_of(rips, hole) for hole in np.flatnonzero(closer_look).tolist()}
    interiors = Interiors(rips, list(frames.values()), sample.points[complex_.trusted])
    found = _contents(interiors, complex_, sample, pool, original)
    contents = dict(zip(frames, found, strict=True))
    for hole in range(len(diagram)) if others_too else frames:
        frame = frames.get(hole) or frame_of(rips, hole)
        cycle = enclosing_cycle(rips, hole, frame) if hole in frames else shortest_cycle(rips, hole)
        birth, death = diagram[hole].tolist()
        yield Hole(
            label=complex_.label,
            birth=birth,
            death=death,
            p_value=float(p_values[hole]),
            cycle=complex_.rows[cycle],
            radius=frame.radius(rips),
            contents=contents.get(hole),
            _corners=complex_.rows[frame.corners],
            _weights=frame.weights,
            _points=sample.points,
        )


def _contents(
    interiors: Interiors,
    complex_: TrustRips,
    sample: Sample,
    pool: Sample | None,
    original: Floats | None,
) -> Iterator[Contents]:
    label, alpha = complex_.label, complex_.alpha
    if pool is None:
        pool = Sample(sample.points[:0], sample.probabilities[:0])
    insides = zip(*map(interiors.rows_inside, (sample.points, pool.points)), strict=True)
    for rows, pool_rows in insides:
        answers = np.vstack([sample.probabilities[rows], pool.probabilities[pool_rows]])
        untested = int(is_trusted(answers, label, alpha).sum())
        same_class = int((ONE_CLASS.answers(answers) == label).sum())
        lost = rows[:0] if original is None else rows[is_trusted(original[rows], label, alpha)]
        yield Contents(
            rows, pool_rows, lost, untested, same_class - untested, len(answers) - same_class
        )
