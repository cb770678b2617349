"""Which pixel range suits a model whose input is one byte a value."""

import math

from faultfirst.core.inputs import Inputs, Range
from faultfirst.runtimes.feeding.preprocessing import Preprocessing
from faultfirst.runtimes.model import Model

USUAL_RANGES = {
    "0-1": (0, 1),
    "0-255": (0, 255),
    "-1..1": (-1, 1),
    "-128..127": (-128, 127),
    "imagenet": (-2.1, 2.6),
}


def range_for_bytes(model: Model, settings: Preprocessing, inputs: Inputs) -> Range | None:
    """The range under which the input gets a photo's own bytes, if that is what is meant.

    A model for -1..1 in fact spans -1 to 0.992, and the difference moves half of all bytes by one.
    """
    held = model.input_range
    if held is None or settings.mean or settings.std:
        return None
    if settings.pixels is not None:
        return held if is_near(settings.pixels, held) and settings.pixels != held else None
    if held == (0, 255) or inputs.stored_range != (0, 255):
        return None
    is_usual = any(is_near(usual, held) for usual in USUAL_RANGES.values())
    return held if is_usual or (model.takes_bytes and not _is_part_of_0_255(held)) else None


def is_near(asked: Range, held: Range) -> bool:
    step = (held[1] - held[0]) / 255
    return max(abs(asked[0] - held[0]), abs(asked[1] - held[1])) <= 1.5 * step


def _is_part_of_0_255(held: Range) -> bool:
    """As when a model that takes 0-255 was calibrated on dark images."""
    return abs(held[0]) < 1 and held[1] > 16


def nearest_usual(held: Range) -> str:
    if _is_part_of_0_255(held):
        return "0-255"
    return min(USUAL_RANGES, key=lambda name: math.dist(USUAL_RANGES[name], held))
