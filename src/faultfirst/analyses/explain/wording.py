"""The sentences on what got worse, and on the likely cause."""

from collections.abc import Sequence

from faultfirst.analyses.explain.advice import culprits, short
from faultfirst.analyses.explain.findings import LayerBlame, Slice
from faultfirst.core.remarks import counted, quoted


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or share == 0 else f"{100 * share:.2g}%"


def what_got_worse(
    inputs: int,
    flips: int,
    slices: Sequence[Slice],
    drawing: tuple[str, int] | None,
    *,
    has_culprit: bool,
) -> str:
    """`drawing` is a class that draws flips, and how many."""
    if not flips:
        return f"The models agree on all {counted(inputs, 'input')}, so nothing stands out."
    total = f"{flips:,} of {inputs:,} answers flipped ({percent(flips / inputs)})"
    if not slices and has_culprit:
        return f"{total}, and no group of inputs suffers clearly more than the rest."
    if not slices:
        return f"{total}, and nothing stands out among the inputs."
    first = slices[0]
    rates = f"{percent(first.flip_rate)} flip against {percent(first.rest_flip_rate)} elsewhere"
    if first.kind == "new answer":
        drawing = None
    drift = f", and {drawing[1]:,} of the flips went to class {drawing[0]}" if drawing else ""
    return f"{total}, above all in this slice: {first.description}, where {rates}{drift}."


def likely_cause(layers: Sequence[LayerBlame]) -> str:
    if not (blamed := culprits(layers)) or blamed[0].cause == "none":
        return "No layer's own error accounts for it, so check that both models are fed alike."
    first = blamed[0]
    name = f"layer {first.position}, the {first.op} {quoted(short(first.name))}"
    share = f"{percent(first.blame or 0)} of the blame"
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
