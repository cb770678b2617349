"""Try the settings that are most often mistaken for the given ones, on a sample of the inputs."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from faultfirst.core.arrays import Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Outputs
from faultfirst.files.cache import Cache
from faultfirst.files.inputs.arrays import ArrayInputs
from faultfirst.files.inputs.folders import ImageFolder, Thumbnails
from faultfirst.files.streaming import stream
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.feeding.preprocessing import IMAGENET
from faultfirst.runtimes.feeding.quantized_input import is_near

AS_GIVEN = ""

_RANGES = {"0-1": (0.0, 1.0), "0-255": (0.0, 255.0), "-1..1": (-1.0, 1.0)}


def answers_by_setting(
    classifier: Classifier, rows: Ints, cache: Cache, only: Collection[str] | None = None
) -> dict[str, Outputs]:
    """The model's answers under the given settings and under each neighbour, or `only` some.

    A neighbour's key is its flag without the dashes, such as "pixels 0-255".
    """
    changes = {name: x for name, x in _neighbours(classifier) if only is None or name in only}
    if not changes:
        return {}
    steps = [
        replace(classifier.with_settings(**change).computation(name), is_optional=True)
        for name, change in {AS_GIVEN: {}, **changes}.items()
    ]
    inputs = classifier.inputs
    if isinstance(inputs, ImageFolder) and steps[0].side is not None:
        inputs = Thumbnails(inputs)
    answers = {}
    with warnings.catch_warnings(action="ignore"):  # A wrong setting may well overflow.
        streamed = stream(inputs, rows, steps, cache, "Checking the preprocessing")
        for name, raw in streamed.results.items():
            with suppress(FaultfirstError):
                answers[name] = classifier.outputs(raw)
    return answers if AS_GIVEN in answers and len(streamed.rows) == len(rows) else {}


def _neighbours(classifier: Classifier) -> Iterator[tuple[str, dict[str, Any]]]:
    settings = classifier.settings
    if not classifier.takes_pixels or classifier.inputs.stored_range is None:
        return
    current = (settings.pixels or classifier.inputs.stored_range, settings.mean, settings.std)
    remark = " (with no mean and std)" if settings.mean or settings.std else ""
    for name, pixels in _RANGES.items():
        held = classifier.model.input_range
        pixels = held if held and is_near(pixels, held) else pixels
        if (pixels, None, None) != current:
            yield f"pixels {name}{remark}", {"pixels": pixels, "mean": None, "std": None}
    if _sees_colour(classifier):
        if tuple(IMAGENET.values()) != current:
            yield "pixels imagenet", IMAGENET
        other = "bgr" if settings.channels == "rgb" else "rgb"
        yield f"channels {other}", {"channels": other}


def _sees_colour(classifier: Classifier) -> bool:
    if classifier.preparer and classifier.preparer.channels:
        return classifier.preparer.channels == 3
    return isinstance(classifier.inputs, ArrayInputs) and classifier.inputs.item_shape[-1] == 3
