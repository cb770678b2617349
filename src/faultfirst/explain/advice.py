"""What got worse, the likely cause and what to try, in words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from faultfirst.compare.report import size_in_words
from faultfirst.core.messages import counted, quoted, some_of
from faultfirst.core.pool import Pool
from faultfirst.explain.findings import Advice, LayerBlame, Mended, Slice, Trend
from faultfirst.explain.health import MOST_HEALTHY_FLIPS, most_flips_possible
from faultfirst.explain.mending import Remedy
from faultfirst.explain.preprocessing import BetterPreprocessing
from faultfirst.models.introspection.graph import Node
from faultfirst.models.runtimes.half_precision import CURE, LARGEST

_SHARE_TO_MEND = 0.8
_LEAST_BLAME = 0.05
_HEAVY_PART = re.compile(r"/(Conv[123]D|convolution|depthwise|MatMul)[_\d]*$")


def short(name: str) -> str:
    """TFLite names a fused op after all its parts, and the one with the weights tells most."""
    parts = name.split(";")
    heavy = [part for part in parts if _HEAVY_PART.search(part)]
    return (heavy[-1] if heavy else parts[0]) + ";…" * (len(parts) > 1)


def culprits(layers: Sequence[LayerBlame]) -> list[LayerBlame]:
    """The fewest layers that bear most of the blame."""
    found, total = [], 0.0
    for layer in layers:
        if total < _SHARE_TO_MEND and (layer.blame or 0) >= _LEAST_BLAME:
            found.append(layer)
            total += layer.blame or 0
    return found


def advise(remedy: Remedy, calibration: int) -> Advice:
    mended, recipe = remedy.mended, remedy.recipe
    *steps, last = _steps(remedy, calibration) or ["quantize it again"]
    sentence = f"To mend it, {', '.join(steps)}{' and ' * bool(steps)}{last}. {_effect(mended)}"
    return Advice(sentence=sentence, keep_in_float=list(recipe.spared), code=remedy.script)


def _effect(mended: Mended) -> str:
    return (
        f"On {counted(mended.inputs, 'input')} that did not choose this, {mended.flips_after:,} "
        f"then flip instead of {mended.flips_before:,}, and it takes "
        f"{size_in_words(mended.size_after)} instead of {size_in_words(mended.size_before)}."
    )


def _steps(remedy: Remedy, calibration: int) -> list[str]:
    given, recipe = remedy.given, remedy.recipe
    if recipe.kind == "weights":
        bits = sorted({each.bits for each in recipe.precisions.values()})
        span = f"{bits[0]} to {bits[-1]} bits, by layer" if bits[1:] else f"{bits[0]} bits"
        return ["compute in floats", f"store the weights in {span}"]
    new = [short(name) for name in recipe.spared if name not in given.spared]
    earlier = f", besides the {counted(len(given.spared), 'op')} spared before" * bool(given.spared)
    how = ", by their typical ranges" * (recipe.calibration == "typical")
    has_4_bits = any(each.bits == 4 for each in recipe.precisions.values())
    steps = {
        f"calibrate again on the {counted(calibration, 'input')} in calibration.csv{how}": (
            recipe.kind == "static"
        ),
        "give each channel its own scale": recipe.per_channel and not given.per_channel,
        f"store the weights as {recipe.weights}": recipe.weights != given.weights
        and not has_4_bits,
        f"hold the activations in {recipe.activations}": (
            recipe.kind == "static" and recipe.activations != given.activations
        ),
        "set reduce_range": recipe.reduce_range and not given.reduce_range,
        f"quantize only {'/'.join(recipe.ops)}": recipe.ops != given.ops,
        f"compute {some_of(new, 3)} in floats{earlier}": bool(new),
    }
    return [step for step, is_taken in steps.items() if is_taken]


def without_a_remedy(reason: str) -> Advice:
    sentence = (
        f"No mended model was made. {reason} To search from the original, run faultfirst compress."
    )
    return Advice(sentence=sentence, keep_in_float=[])


# The sentences on what got worse, and on the likely cause.


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or share == 0 else f"{100 * share:.2g}%"


def what_got_worse(
    pool: Pool,
    slices: Sequence[Slice],
    drawing: tuple[str, int] | None,
    trend: Trend | None,
    *,
    is_healthy: bool,
) -> str:
    """`drawing` is a class that draws flips, and how many."""
    inputs, flips = len(pool), int(pool.is_flip.sum())
    if not flips:
        agree = f"The models agree on all {counted(inputs, 'input')}"
        return f"{agree}, so nothing stands out." if is_healthy else f"{agree}, as they ran here."
    total = f"{flips:,} of {inputs:,} answers flipped ({percent(flips / inputs)})"
    if unanswered := int((~pool.candidate.is_answered).sum()):
        total += f", {unanswered:,} of them to NaN"
    others = (x for x in slices[1:] if x.kind != "new answer")
    is_outdone = any(
        x.flip_rate > slices[0].flip_rate and x.flips > slices[0].flips for x in others
    )
    lead = f"{total}, {'among others' if is_outdone else 'above all'} in this slice"
    if trend and not (slices and trend.quantity in slices[0].description):
        total = (
            f"{total}. The damage follows {trend.quantity}: {percent(trend.worst_clipped)} of the "
            f"values are clipped for {trend.worst_end}, and {percent(trend.best_clipped)} for "
            f"{trend.best_end}"
        )
        if not slices:
            return f"{total}."
        lead = f"{total}. It shows in this slice"
    if not slices and is_healthy:
        return f"{total}, and nothing stands out among the inputs."
    if not slices:
        return f"{total}, and no group of inputs suffers clearly more than the rest."
    first = slices[0]
    rates = f"{percent(first.flip_rate)} flip against {percent(first.rest_flip_rate)} elsewhere"
    if first.kind == "new answer":
        drawing = None
    drift = f", and {drawing[1]:,} of the flips went to class {drawing[0]}" if drawing else ""
    return f"{lead}: {first.description}, where {rates}{drift}."


def on_a_healthy_pair(inputs: int, flips: int, *, was_inspected: bool) -> tuple[str, Advice]:
    cause = "Rounding flips a few close calls in any pair." if flips else "Nothing is to blame."
    cause += "" if was_inspected else " The layers were not examined."
    sentence = "There is nothing to mend here; faultfirst compare tells whether it can ship."
    if (most := most_flips_possible(flips, inputs)) > 2 * MOST_HEALTHY_FLIPS:
        sentence = (
            f"These inputs show nothing to mend, but are too few to rule out {percent(most)} of "
            "flips. Give a few hundred; faultfirst compare tells whether it can ship."
        )
    return cause, Advice(sentence=sentence, keep_in_float=[])


def on_the_preprocessing(
    better: BetterPreprocessing, remedy: Advice | None, mended: Mended | None
) -> tuple[str, Advice]:
    """`remedy` is for the model, and holds only if the user is sure of the setting."""
    cause = (
        f"The likely cause is the preprocessing: with {better.flag}, {better.flips_after:,} of "
        f"{counted(better.inputs, 'answer')} flip instead of {better.flips_before:,}."
    )
    sentence = f"Run this again with {better.flag}."
    if not (better.is_stated and remedy and mended):
        return cause, Advice(sentence=sentence, keep_in_float=[])
    sentence += " Only if the device really feeds what you gave, take the mended model. "
    sentence += _effect(mended)
    return cause, replace(remedy, sentence=sentence)


def on_an_overflow(layers: Sequence[str], remedy: Advice | None) -> tuple[str, Advice]:
    cause = (
        f"The cause is the layer {quoted(short(layers[0]))}: its values pass {LARGEST:,}, and "
        "overflow half precision."
    )
    advice = remedy if remedy and remedy.code else Advice(sentence=CURE, keep_in_float=[])
    return cause, replace(advice, keep_in_float=list(layers))


def on_nan(source: Node, blamed: str, remedy: Advice | None) -> tuple[str, Advice]:
    """`blamed` is the sentence on a broken layer, if there is one."""
    cause = (
        f"NaN or infinity first appears in the result of the compressed model's {source.op} "
        f"{quoted(short(source.name))}. {blamed}"
    )
    sentence = "Check its weights and operands, or search from the original: faultfirst compress."
    return cause.strip(), remedy or Advice(sentence=sentence, keep_in_float=[])


def on_saturation(remedy: Advice) -> tuple[str, Advice]:
    cause = (
        "The model is sound where sums are exact. The cause of any further loss is the processor: "
        "on x86 without VNNI its 8-bit sums saturate, and the figures that follow are for that."
    )
    return cause, remedy


def on_unseen_layers(calibration: int) -> tuple[str, Advice]:
    sentence = (
        "Check that both models were fed alike. If so, and the model was calibrated, do that again "
        f"on the {counted(calibration, 'input')} in calibration.csv."
    )
    cause = "The cause is unknown, since the layers were not examined."
    return cause, Advice(sentence=sentence, keep_in_float=[])


def likely_cause(layers: Sequence[LayerBlame], spared: Sequence[str]) -> str:
    if not (blamed := culprits(layers)) or blamed[0].cause == "none":
        return "No layer's own error accounts for it, so check that both models are fed alike."
    first = blamed[0]
    name = f"layer {first.position}, the {first.op} {quoted(short(first.name))}"
    share = f"{percent(first.blame or 0)} of the blame"
    if first.name in spared:
        return (
            f"The likely cause lies around {name} ({share}). That was spared, but the ops beside "
            "it still round what it reads or gives, and a runtime may then quantize it on loading."
        )
    if (first.blame or 0) < 0.25:
        return f"The error is spread over many layers, led by {name} ({share}): {fault(first)}."
    return f"The likely cause is {name} ({share}): {fault(first)}."


def fault(layer: LayerBlame) -> str:
    if layer.cause == "mask":
        return "its attention mask was quantized, and minus infinity leaves no steps for the rest"
    if layer.cause == "weights" or not (layer.calibrated_range and layer.seen_range):
        return f"its compressed weights or arithmetic are off by {percent(layer.own_error)}"
    held, seen = (
        " to ".join(f"{float(f'{end:.3g}'):g}" for end in x)
        for x in (layer.calibrated_range, layer.seen_range)
    )
    if layer.cause == "clipping":
        return (
            f"it was calibrated for {held} but meets {seen}, so {percent(layer.clipped)} of its "
            "values are clipped"
        )
    if layer.cause == "wide range":
        return f"it was calibrated for {held} but meets only {seen}, so its steps are too coarse"
    return f"its range, {held}, is too wide for the precision that its smaller values need"
