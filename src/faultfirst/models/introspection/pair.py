"""An original and its compressed copy, run side by side and compared layer by layer.

A layer's own error is the compressed layer's result minus what the original layer makes of the
same, already damaged, operands. The rest of its distance from the original is inherited.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from faultfirst.core.arrays import Array, Floats, Ints
from faultfirst.core.errors import FaultfirstError, blaming
from faultfirst.models.classifier import Classifier
from faultfirst.models.introspection.graph import (
    SCORES,
    Feed,
    Key,
    Node,
    OpenedGraph,
    Steps,
    Tap,
    Values,
    matched_taps,
    real_values,
)
from faultfirst.models.model import Batch
from faultfirst.models.signature import Opening

# A run costs about a millisecond for this many values between layers, or bytes of weights.
_VALUES_A_STEP, _BYTES_A_STEP = 60_000, 6_000_000
_STEPS_A_PASS = 10_000


@dataclass(frozen=True)
class Bound:
    """A range that the compressed model holds a tensor to."""

    layer: int
    steps: Steps
    operand: Key | None  # None for the layer's result.


@dataclass(frozen=True)
class Layer:
    """The original's ops between one matched tensor and those before it."""

    name: str
    op: str
    has_weights: bool
    quantizes_a_mask: bool
    is_rounded: bool  # Whether the compressed model holds its result in integers.
    nodes: tuple[str, ...]
    tensor: str
    compressed_tensor: str
    after: tuple[int, ...]  # The layers whose results it reads.


class Fit(NamedTuple):
    """How one input's values fit a bound. The last three are sums of squares."""

    low: float
    high: float
    clipped: float  # A share of the values.
    cut_off: float
    rounded_off: float
    energy: float


@dataclass(frozen=True)
class Measurement:
    """One input. The first three are sums of squares, one a layer."""

    energy: Floats
    own: Floats
    inherited: Floats
    fits: list[Fit]  # One a bound.
    scores: Floats  # The original's.
    scores_with: dict[int, Floats]  # The same, with one layer's own error put in.


class _Fed(NamedTuple):
    original: Feed
    compressed: Feed
    data: Batch  # What the compressed model was given, before its input rounded it.


def open_graph(opening: Opening, threads: int) -> OpenedGraph:
    if opening.format == "onnx":
        from faultfirst.models.introspection.onnx_graph import OnnxGraph

        return OnnxGraph(opening, threads)
    from faultfirst.models.introspection.tflite_graph import TfliteGraph

    return TfliteGraph(opening, threads)


class InputPreparer:
    """It keeps the classifier's preprocessing, and lets go of its runtime."""

    def __init__(self, classifier: Classifier) -> None:
        self._seen: list[Batch] = []
        self.model = replace(
            classifier.model, forward=self._note, batch_size=None, mixes_rows=False
        )
        self.inputs, self.settings = classifier.inputs, classifier.settings
        self.batch_size = classifier.model.batch_size
        self._prepare = replace(classifier, model=self.model).computation("preprocessing").compute

    def batches(self, rows: Ints, copies: int = 1) -> Iterator[Batch]:
        """A batch for each of these rows of the inputs, in real values."""
        for row in rows:
            loaded = self.inputs.load(np.array([row]), None)
            if loaded.failures:
                raise FaultfirstError(
                    f"{self.inputs.ids[row]} in {self.inputs.source} can no longer be read: "
                    f"{loaded.failures[row]}. Run this again."
                )
            self._prepare(loaded.items)
            batch = self._seen.pop()
            if isinstance(batch, Mapping):
                yield {name: np.repeat(values, copies, axis=0) for name, values in batch.items()}
            else:
                yield np.repeat(batch, copies, axis=0)

    def _note(self, batch: Batch) -> Array:
        self._seen.append(batch)
        return np.zeros((1, 2))


def first_with_nan(model: InputPreparer, row: int, threads: int) -> Node | None:
    """The first op whose result holds NaN or infinity. Minus infinity may be an attention mask."""
    opening = model.model.opening
    assert opening
    with blaming(str(opening.path), "could not be opened up", ""):
        graph = open_graph(opening, threads)
        batch = next(model.batches(np.array([row]), model.batch_size or 1))
        keys = [key for key in graph.producer if key in graph.floats]
        values = graph.reader(keys)(list(opening.signature.feed(batch).values()))
    return next((graph.producer[key] for key in keys if not (values[key] < np.inf).all()), None)


class ModelPair:
    def __init__(
        self, original: InputPreparer, compressed: InputPreparer, probes: Ints, threads: int
    ) -> None:
        """Both are ONNX files, or both TFLite. Tensors are matched on the inputs `probes`."""
        assert original.model.opening
        assert compressed.model.opening
        self._feeders = original, compressed
        self._openings = original.model.opening, compressed.model.opening
        fixed = {original.batch_size, compressed.batch_size} - {None}
        if len(fixed) > 1:
            raise FaultfirstError("The models fix different batch sizes. Export both with one.")
        self._copies = fixed.pop() or 1 if fixed else 1
        with self._blaming():
            ours, theirs = (open_graph(opening, threads) for opening in self._openings)
            pairs = matched_taps(ours, theirs, [fed[:2] for fed in self._feeds(probes)])
            if not pairs:
                raise FaultfirstError(
                    "No tensor of the compressed model is like one of the original's. Check that "
                    "it was made from that model."
                )
            self._partners = {mine.key: other for mine, other in pairs}
            self.unmatched = _unmatched(ours, pairs)
            self.layers = [self._layer(ours, theirs, key) for key in self._partners]
            self.bounds = [x for x in self._bounds(ours, theirs) if not x.steps.holds_a_mask]
            self._read = theirs.reader([tap.key for tap in self._partners.values()])
            self._run = ours.spliced(list(self._partners))
            first = self._run(next(self._feeds(probes[:1])).original, {}, {})
        self.recipe = theirs.recipe
        steps = sum(map(np.size, first.values())) / _VALUES_A_STEP + ours.size / _BYTES_A_STEP
        self.affordable_runs = _STEPS_A_PASS / (steps + 0.2)

    def measurements(self, rows: Ints, tested: Collection[int]) -> Iterator[Measurement]:
        """Each `tested` layer costs one more run of the original for each input."""
        for fed in self._feeds(rows):
            with self._blaming():
                measurement = self._reading(fed, tested)
            yield measurement

    def _reading(self, fed: _Fed, tested: Collection[int]) -> Measurement:
        keys, stored = list(self._partners), self._read(fed.compressed)
        clean = self._run(fed.original, {}, {})
        damaged = {
            key: real_values(tap, stored[tap.key]).reshape(clean[key].shape)
            for key, tap in self._partners.items()
        }
        due = self._run(fed.original, damaged, {})
        own = {key: np.nan_to_num(damaged[key] - due[key], posinf=0, neginf=0) for key in keys}
        return Measurement(
            energy=np.array([_squares(clean[key]) for key in keys]),
            own=np.array([_squares(own[key]) for key in keys]),
            inherited=np.array([_squares(due[key] - clean[key]) for key in keys]),
            fits=[_fit(self._bounded(x, fed, due, damaged), x.steps) for x in self.bounds],
            scores=self._scores(clean),
            scores_with={
                layer: self._scores(self._run(fed.original, {}, {keys[layer]: own[keys[layer]]}))
                for layer in tested
            },
        )

    def _bounded(self, bound: Bound, fed: _Fed, due: Values, damaged: Values) -> Array:
        if bound.operand is None:
            return due[list(self._partners)[bound.layer]]
        return damaged[bound.operand] if bound.operand in damaged else np.asarray(fed.data)

    def _scores(self, values: Values) -> Floats:
        scores = values[SCORES]
        if not isinstance(scores, np.ndarray):  # scikit-learn's dictionaries of probabilities
            return np.array(list(scores[0].values()))
        return scores.reshape(self._copies, -1)[0]

    def _feeds(self, rows: Ints) -> Iterator[_Fed]:
        ours, theirs = (opening.signature for opening in self._openings)
        batches = (feeder.batches(rows, self._copies) for feeder in self._feeders)
        for mine, other in zip(*batches, strict=True):
            yield _Fed(list(ours.feed(mine).values()), list(theirs.feed(other).values()), other)

    def _layer(self, ours: OpenedGraph, theirs: OpenedGraph, key: Key) -> Layer:
        nodes, sources = ours.leading_to(key, self._partners)
        heavy = [node for node in nodes if node.part == "weights"]
        main = (heavy or [node for node in nodes if node.part == "other"] or nodes)[-1]
        keys = list(self._partners)
        masks = {theirs.name_of(x) for x, steps in theirs.steps.items() if steps.holds_a_mask}
        return Layer(
            name=main.name,
            op=main.op,
            has_weights=bool(heavy),
            quantizes_a_mask=any(ours.name_of(x) in masks for node in nodes for x in node.outputs),
            is_rounded=self._partners[key].steps is not None,
            nodes=tuple(node.name for node in nodes),
            tensor=ours.name_of(key),
            compressed_tensor=theirs.name_of(self._partners[key].key),
            after=tuple(keys.index(source) for source in sources if source in self._partners),
        )

    def _bounds(self, ours: OpenedGraph, theirs: OpenedGraph) -> Iterator[Bound]:
        """The rounding of a model's input, or of a float result, counts for the layer after it."""
        signature = self._openings[1].signature
        place = signature.inputs.index(signature.data)
        data = theirs.inputs[place]
        on_input = theirs.steps.get(data) or theirs.read_as(data)
        for layer, (key, tap) in enumerate(self._partners.items()):
            if steps := theirs.bounds(tap):
                yield Bound(layer, steps, None)
            for source in ours.leading_to(key, self._partners)[1]:
                before = self._partners.get(source)
                if before and not before.steps and (steps := theirs.read_as(before.key)):
                    yield Bound(layer, steps, source)
                elif not before and on_input and len(theirs.inputs) == 1:
                    yield Bound(layer, on_input, source)

    def _blaming(self) -> AbstractContextManager[None]:
        names = " and ".join(str(opening.path) for opening in self._openings)
        return blaming(names, "could not be opened up", "")


def _unmatched(graph: OpenedGraph, pairs: Sequence[tuple[Tap, Tap]]) -> list[str]:
    """The ops with weights that lie in no layer, or share one with a later such op."""
    keys = {tap.key for tap, _ in pairs}
    heavy = ([x for x in graph.leading_to(key, keys)[0] if x.part == "weights"] for key in keys)
    named = {nodes[-1] for nodes in heavy if nodes}
    return [node.name for node in graph.nodes if node.part == "weights" and node not in named]


def _squares(values: Array) -> float:
    flat = values.ravel().astype(np.float32, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(flat @ flat)
    return total if np.isfinite(total) else 0.0


def _fit(values: Array, steps: Steps) -> Fit:
    values = values.astype(np.float32, copy=False)
    held = np.clip(values, steps.low, steps.high)
    cut_off = values - held
    return Fit(
        low=float(values.min()),
        high=float(values.max()),
        clipped=np.count_nonzero(np.abs(cut_off) > steps.scale) / values.size,
        cut_off=_squares(cut_off),
        rounded_off=_squares(held - np.rint(held / steps.scale) * steps.scale),
        energy=_squares(values),
    )


# One input at a time, exactly as a classifier hands it to its model.
