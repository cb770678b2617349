"""Find which tensor of a compressed graph stands for which of the original's.

Quantizers fuse, insert and rename, so the values on a few inputs decide. Names and places in the
graph break ties, and carry on past a layer that is so damaged that the values after it are noise.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from faultfirst.core.arrays import Array, Floats
from faultfirst.runtimes.inside.graph import Feed, Graph, Tap

_VALUES_AN_INPUT = 2048
_LEAST_CORRELATION = 0.6
_WIDEST_RATIO = 30  # An integer op's sums, before they are scaled, are far larger than this.
_LARGEST_VALUE = 1e15  # Above this lie only attention masks, which stand for minus infinity.


@dataclass(frozen=True)
class _Sketch:
    """A tap's values at some fixed places."""

    tap: Tap
    name: str
    depth: int
    sizes: tuple[int, ...]
    values: Floats


def matched_taps(
    original: Graph, compressed: Graph, feeds: Sequence[tuple[Feed, Feed]]
) -> list[tuple[Tap, Tap]]:
    """Pairs of the original's tap and the compressed model's, in the original's order."""
    floats = [tap for tap in original.taps if tap.key == tap.result and tap.key in original.floats]
    by_sizes = defaultdict(list)
    for sketch in _sketches(original, floats, [feed for feed, _ in feeds]):
        if np.abs(sketch.values).max() < _LARGEST_VALUE:
            by_sizes[sketch.sizes].append(sketch)
    offers = [
        (likeness, ours.tap, theirs.tap)
        for theirs in _sketches(compressed, compressed.taps, [feed for _, feed in feeds])
        for ours in by_sizes[theirs.sizes]
        if (likeness := _likeness(ours, theirs)) is not None
    ]
    partner: dict[Tap, Tap] = {}
    taken = set()
    for _, ours, theirs in sorted(offers, key=lambda offer: -offer[0]):
        if ours not in partner and theirs not in taken:
            partner[ours] = theirs
            taken.add(theirs)
    return [(tap, partner[tap]) for tap in floats if tap in partner]


def real_values(tap: Tap, stored: Array) -> Floats:
    """An overflow in float16 stays huge, but finite."""
    if tap.steps:
        return tap.steps.real(stored)
    values = stored.astype(np.float32, copy=False)
    return values if stored.itemsize > 2 else np.nan_to_num(values, nan=0, posinf=1e5, neginf=-1e5)


def _sketches(graph: Graph, taps: Sequence[Tap], feeds: Sequence[Feed]) -> Iterator[_Sketch]:
    if not taps:
        return
    read = graph.reader([tap.key for tap in taps])
    sizes, parts = defaultdict(list), defaultdict(list)
    for feed in feeds:
        values = read(feed)
        for tap in taps:
            flat = values[tap.key].ravel()
            sizes[tap].append(flat.size)
            if flat.size > _VALUES_AN_INPUT:
                flat = flat[np.random.default_rng(0).integers(flat.size, size=_VALUES_AN_INPUT)]
            parts[tap].append(real_values(tap, flat))
    for tap in taps:
        if (joined := np.concatenate(parts[tap], dtype=np.float64)).size:
            name, depth = graph.name_of(tap.key), graph.depth[tap.key]
            yield _Sketch(tap, name, depth, tuple(sizes[tap]), joined)


def _likeness(ours: _Sketch, theirs: _Sketch) -> float | None:
    """None where the two cannot be the same tensor."""
    first, second = ours.values, theirs.values
    length, other_length = np.linalg.norm(first), np.linalg.norm(second)
    is_level, is_namesake = ours.depth == theirs.depth, ours.name == theirs.name
    if not np.isfinite(other_length) or (other_length > _WIDEST_RATIO * length and not is_namesake):
        return None
    spreads = first.std() * second.std()
    correlation = (first - first.mean()) @ second / len(first) / spreads if spreads else 0.0
    is_same_op = ours.tap.node.op == theirs.tap.node.op
    is_alike = correlation > _LEAST_CORRELATION and length < _WIDEST_RATIO * other_length
    if not (is_alike or (is_level and (is_namesake or is_same_op))):
        return None
    distance = min(float(np.linalg.norm(first - second) / length), 1) if length else 0.0
    has_same_signs = (first.min() < 0) == (second.min() < 0)
    hints = 0.5 * is_level + 0.1 * is_namesake + 0.05 * has_same_signs + 0.01 * is_same_op
    return float(correlation - 0.2 * distance + hints)
