"""How long a model takes to answer one input, without reading and preparing it."""

import time
from dataclasses import replace
from statistics import median

from faultfirst.core.arrays import Array, Ints
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.model import Batch

_WARM_UP, _FEWEST_TIMED, _MOST_TIMED = 2, 3, 30
_SECONDS = 1.0


def latency_of(classifier: Classifier, rows: Ints) -> float:
    """The median in seconds, over the first few of these rows of its inputs."""
    seconds: list[float] = []

    def timed(batch: Batch) -> Array:
        began = time.perf_counter()
        outputs = classifier.model.forward(batch)
        seconds.append(time.perf_counter() - began)
        return outputs

    step = replace(classifier, model=replace(classifier.model, forward=timed)).computation("")
    for call in range(_WARM_UP + _MOST_TIMED):
        step.compute(classifier.inputs.load(rows[[call % len(rows)]], None).items)
        if call + 1 >= _WARM_UP + _FEWEST_TIMED and sum(seconds) > _SECONDS:
            break
    return median(seconds[_WARM_UP:])
