"""From a pool, and the models if they can be opened, to an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from faultfirst.core.arrays import Bools, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.messages import counted, quoted, some_of
from faultfirst.core.options import Sources
from faultfirst.core.pool import Pool
from faultfirst.explain import properties
from faultfirst.explain.advice import (
    advise,
    likely_cause,
    on_a_healthy_pair,
    on_an_overflow,
    on_nan,
    on_saturation,
    on_the_preprocessing,
    on_unseen_layers,
    what_got_worse,
    without_a_remedy,
)
from faultfirst.explain.findings import Explanation, LayerBlame, Slice, Trend
from faultfirst.explain.groups import Group, margins
from faultfirst.explain.health import are_too_many, is_damage
from faultfirst.explain.layers import Inspection, inspect
from faultfirst.explain.mending import halves, mend
from faultfirst.explain.preprocessing import better_preprocessing
from faultfirst.explain.properties import Quantity, UnknownWords
from faultfirst.explain.slices import LEVEL, Search, commonest_changes, magnet
from faultfirst.gates.sequential import Interval, Outcomes, Risks, as_shares, drawn_order, net_gain
from faultfirst.io.files import is_path
from faultfirst.io.outputs import is_saved_output
from faultfirst.loading.loader import Loader
from faultfirst.loading.saturation import remark_on_saturation
from faultfirst.models.classifier import Classifier
from faultfirst.models.introspection.graph import Node
from faultfirst.models.introspection.pair import InputPreparer, ModelPair, first_with_nan
from faultfirst.models.preprocessing import read_settings
from faultfirst.models.tokens import load_tokenizer

_EXAMPLES = 8
_MOST_HEALTHY_ERROR = 0.15
_LEAST_CORRELATION = 0.6

_PROBES = 4
_ENGINES = ("ONNX Runtime", "LiteRT")

SIZE = 200


def explain_pool(
    pool: Pool, loader: Loader, metadata: pd.DataFrame | None, seed: int, scratch: Path
) -> Explanation:
    """`loader` made the pool, and still holds the models that it ran.

    A mended model is left in `scratch`.
    """
    sources, candidate = loader.sources, loader.classifiers.get(pool.candidate.name)
    # Trying other pixels can overflow too, but leaves no doubt on the outputs.
    doubts = " ".join(pool.candidate.doubts)
    overflows = [x for x in candidate.model.overflows if quoted(x) in doubts] if candidate else []
    warned = len(pool.messages.warnings)
    remark_on_saturation(pool, candidate, loader.cache)
    saturates = len(pool.messages.warnings) > warned
    measured = properties.of_inputs(pool, unknown_words(pool, sources))
    with pool.messages.collecting():
        given = [] if metadata is None else list(properties.of_metadata(metadata))
    found = Search(pool, [*given, *properties.of_answers(pool), *measured], seed).slices(pool)
    found = found if is_damage(pool, found) else []
    groups = [each.members for each in found]
    slices = [_slice(pool, each, groups[:place], seed) for place, each in enumerate(found)]

    flips = int(pool.is_flip.sum())
    is_suspect = bool(slices) or are_too_many(flips, len(pool))
    better = (
        better_preprocessing(pool, loader.classifiers, loader.cache, seed) if is_suspect else None
    )
    del candidate
    loader.classifiers.clear()  # Their runtimes would double the memory of the look inside.
    inspection, layers_note = _inspect(pool, sources, groups, seed)
    layers = _with_overflow(inspection.layers, overflows) if inspection else []
    extremes = inspection.extreme_rows if inspection else np.empty(0, int)
    choosing, checking = halves(len(pool), seed) if inspection else (np.arange(len(pool)), extremes)
    calibration = calibration_rows(pool, groups, extremes, measured, choosing, seed)
    if inspection and not overflows:
        links = zip(slices, inspection.slice_layers, inspection.slice_clipping, strict=True)
        slices = [replace(each, layer=layer, clipped=clipped) for each, layer, clipped in links]

    is_broken = any(x.own_error > _MOST_HEALTHY_ERROR and (x.blame or 0) > 0.5 for x in layers)
    is_unanswered = not pool.candidate.is_answered.all()
    is_healthy = not (is_suspect or (is_broken and flips) or overflows or is_unanswered)
    remedy = mended = trend = None
    if inspection and (saturates or not is_healthy) and not (better and not better.is_stated):
        rows = calibration, checking
        try:
            built = mend(pool, sources, inspection.recipe, rows, scratch, saturates=is_healthy)
            remedy, mended = advise(built, len(calibration)), built.mended
        except FaultfirstError as error:
            remedy = without_a_remedy(str(error))
    if is_healthy and remedy and mended:
        cause, advice = on_saturation(remedy)
    elif is_healthy:
        cause, advice = on_a_healthy_pair(len(pool), flips, was_inspected=bool(inspection))
    elif better:
        cause, advice = on_the_preprocessing(better, remedy, mended)
    elif overflows:
        cause, advice = on_an_overflow(overflows, remedy)
    elif is_unanswered and (source := _source_of_nan(pool, sources)):
        blamed = likely_cause(layers, inspection.recipe.spared) if inspection and is_broken else ""
        cause, advice = on_nan(source, blamed, remedy)
    elif inspection and remedy:
        cause, advice = likely_cause(layers, inspection.recipe.spared), remedy
        trend = _trend(inspection, measured)
    else:
        cause, advice = on_unseen_layers(len(calibration))
    worse = what_got_worse(pool, slices, _drawing(pool), trend, is_healthy=is_healthy)
    return Explanation(
        summary=(worse, cause, advice.sentence),
        is_healthy=is_healthy,
        inputs=len(pool),
        flips=flips,
        slices=slices,
        layers=layers,
        layers_note=layers_note,
        calibration=pool.ids.take(calibration),
        advice=advice,
        mended=mended,
        notes=pool.messages.notes,
        warnings=pool.messages.warnings,
    )


def _with_overflow(layers: list[LayerBlame], overflows: list[str]) -> list[LayerBlame]:
    """Beside an infinity, no share of the blame means anything."""
    if not overflows:
        return layers
    marked = [
        replace(x, blame=1.0, cause="overflow")
        if overflows[0] in x.nodes
        else replace(x, blame=None)
        for x in layers
    ]
    return sorted(marked, key=lambda layer: layer.blame is None)


def _trend(inspection: Inspection, quantities: Sequence[Quantity]) -> Trend | None:
    """The property that the blamed layer's clipping follows.

    Flips can hide it: whether the damage changes an answer depends on the input's margin too.
    """
    shares, rows = inspection.clipped_shares, inspection.rows
    if inspection.layers[0].cause != "clipping" or not np.ptp(shares):
        return None
    best, found = _LEAST_CORRELATION, None
    for quantity in quantities:
        values = quantity.values[rows]
        if quantity.ends is None or not np.ptp(values) > 0:
            continue
        correlation, p_value = spearmanr(values, shares)
        if abs(correlation) > best and p_value * len(quantities) < LEVEL:
            best, is_high = abs(correlation), bool(correlation > 0)
            by_end = shares[np.argsort(values if is_high else -values)]
            least, *_, most = (float(part.mean()) for part in np.array_split(by_end, 4))
            ends = quantity.ends[is_high], quantity.ends[not is_high]
            found = Trend(quantity.name, *ends, most, least)
    return found


def _inspect(
    pool: Pool, sources: Sources, groups: list[Bools], seed: int
) -> tuple[Inspection | None, str]:
    try:
        with pool.messages.collecting(), np.errstate(all="ignore"):  # A layer may overflow.
            pair = open_pair(pool, sources)
            inspection = inspect(pair, pool, groups, seed)
    except FaultfirstError as error:
        pool.messages.note(note := f"The layers were not examined. {error}")
        return None, note
    sample = counted(len(inspection.rows), "input")
    note = f"{counted(len(pair.layers), 'layer')} were matched, and compared on {sample}."
    if pair.unmatched:
        note += f" These could not be told from the layer after them: {some_of(pair.unmatched)}."
    return inspection, note


def _slice(pool: Pool, found: Group, earlier: list[Bools], seed: int) -> Slice:
    assert pool.original is not None
    members, is_flip = found.members, pool.is_flip
    is_rest = ~np.any([members, *earlier], axis=0)
    flipped = in_drawn_order(pool, members & is_flip, seed)
    # A flip says most where it is typical of its region, or where the original was sure.
    if (telling := found.closeness) is None:
        ranks = margins(pool.original.take(flipped))
    else:
        ranks = telling[flipped]
    is_shown = sum((each[flipped] for each in earlier), np.zeros(len(flipped)))
    # Below the least move, answers may differ too, and so change the score.
    differing = in_drawn_order(pool, members & pool.candidate.differs_from(pool.original), seed)
    differing = differing[: None if pool.task.needs_labels else 0]
    change = (
        accuracy_change(pool, differing, int(members.sum())) if pool.is_labelled.any() else None
    )
    changes = commonest_changes(pool, members, 3)
    description = found.description
    if changes and changes[0][2] > len(flipped) / 2 and pool.classes.count > 2:
        description += f", mostly {changes[0][0]} → {changes[0][1]}"
    return Slice(
        description=description,
        kind=found.kind,
        ids=pool.ids.take(np.flatnonzero(members)),
        flips=len(flipped),
        rest_flip_rate=float(is_flip[is_rest].sum() / max(is_rest.sum(), 1)),
        p_value=found.p_value,
        changes=changes,
        examples=pool.ids.take(flipped[np.lexsort((-ranks, is_shown))[:_EXAMPLES]]),
        accuracy_change=change,
        to_label=pool.ids.take(differing[~pool.is_labelled[differing]]),
    )


def _drawing(pool: Pool) -> tuple[str, int] | None:
    found = magnet(pool, np.ones(len(pool), bool))
    if found is None or found.p_value > LEVEL:
        return None
    drawn = pool.candidate.answers[found.members & pool.is_flip]
    return pool.classes.name(int(drawn[0])), len(drawn)


# Open a pair of model files for a look inside, or say why that cannot be done.


def open_pair(pool: Pool, sources: Sources) -> ModelPair:
    """Raises a FaultfirstError with the reason, which need not end the run."""
    original, compressed = _preparers(pool, sources)
    # Matching goes by values, so it is easiest where the models still agree.
    order = np.random.default_rng(0).permutation(len(pool))
    probes = order[np.argsort(pool.is_flip[order], kind="stable")[:_PROBES]]
    return ModelPair(original, compressed, pool.input_rows[probes], sources.thread_count)


def _source_of_nan(pool: Pool, sources: Sources) -> Node | None:
    """It needs no matched tensors, of which NaN leaves few."""
    row = pool.input_rows[pool.candidate.is_answered.argmin()]
    try:
        with pool.messages.collecting():
            return first_with_nan(_preparers(pool, sources)[1], row, sources.thread_count)
    except FaultfirstError:  # The note on the layers says why.
        return None


def _preparers(pool: Pool, sources: Sources) -> list[InputPreparer]:
    assert pool.original is not None
    given = {"original": sources.original, "compressed": sources.compressed}
    if pool.inputs is None or any(map(is_saved_output, given.values())):
        raise FaultfirstError("Saved outputs hold none. Give both models as ONNX or TFLite files.")
    runtimes = pool.original.runtime, pool.candidate.runtime
    is_alike = any(all(runtime.startswith(engine) for runtime in runtimes) for engine in _ENGINES)
    if not is_alike or not all(map(is_path, given.values())):
        raise FaultfirstError(
            "That takes two ONNX files or two TFLite files. Export the original to the compressed "
            "model's format, in floats."
        )
    threads, preparers = sources.thread_count, []
    for name, source in given.items():
        settings = read_settings(sources.settings, name)
        loaded = Classifier.load(Path(source), settings, pool.inputs, threads)
        preparers.append(InputPreparer(replace(loaded, task=pool.task)))
    return preparers


def unknown_words(pool: Pool, sources: Sources) -> UnknownWords | None:
    """From the tokenizer that was given, or else the one that was found beside the model."""
    if pool.inputs is None or pool.inputs.kind != "texts":
        return None
    used: Mapping[str, str] = pool.candidate.made_with.get("preprocessing", {})
    given = read_settings(sources.settings, "compressed").get("tokenizer")
    if (tokenizer := given or used.get("tokenizer")) is None:
        return None
    return load_tokenizer(tokenizer, length=None, padding=None).count_unknown


# What a slice's flips cost in accuracy. Only a flip can change it, so only flips need labels.


def in_drawn_order(pool: Pool, members: Bools, seed: int) -> Ints:
    """The order in which `compare` asks for labels, so that those given to it count here."""
    rows = np.flatnonzero(members)
    return rows[drawn_order(pool.ids.subset(rows), seed)]


def accuracy_change(pool: Pool, flips: Ints, size: int) -> Interval:
    """In a slice of `size` inputs, whose `flips` are in the drawn order."""
    assert pool.original is not None
    outcomes = Outcomes.between(pool.original, pool.candidate, pool.labels.values, flips, None)
    drawn = outcomes.worst[: outcomes.is_known.argmin()]
    estimate = float(drawn.mean()) * len(flips) if len(drawn) else None
    return as_shares(net_gain(outcomes, Risks(0.025, 0.025), estimate), size)


# Choose inputs to calibrate on: what the present ranges miss, and then a fair sample.


def calibration_rows(
    pool: Pool,
    slices: Sequence[Bools],
    extremes: Ints,
    quantities: Sequence[Quantity],
    among: Ints,
    seed: int,
) -> Ints:
    """Most of it is a fair sample, since calibrators that take percentiles need one."""
    order = np.random.default_rng(seed).permutation(among)
    chosen = [extremes[np.isin(extremes, among)][: SIZE // 5]]
    for members in slices:
        chosen.append(order[(members & pool.is_flip)[order]][: SIZE // 4 // len(slices)])
    for quantity in quantities:
        if quantity.ends and np.ptp(values := quantity.values[among]) > 0:
            chosen.append(among[[values.argmin(), values.argmax()]])
    rows = np.concatenate([*chosen, order[:SIZE]])
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:SIZE]
