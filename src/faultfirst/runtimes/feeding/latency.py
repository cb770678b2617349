"""How long a model takes to answer one input, without reading and preparing it."""

import time
from dataclasses import replace
from itertools import cycle, islice
from statistics import median

from faultfirst.core.arrays import Array, Ints
from faultfirst.runtimes.feeding.classifier import Classifier
from faultfirst.runtimes.model import Batch

_WARM_UP, _FEWEST_TIMED, _MOST_TIMED = 2, 3, 30
_SECONDS = 1.0
_SECONDS_AT_LEAST, _MOST_REPEATED = 0.1, 1000


def latency_of(classifier: Classifier, rows: Ints, *, repeat: bool) -> float:
    """The median in seconds, over the first few of these rows of its inputs.

    With `repeat`, a quick model is called many more times, since its first calls mostly show what
    ran just before them.
    """
    seconds: list[float] = []
    batches: list[Batch] = []

    def timed(batch: Batch) -> Array:
        began = time.perf_counter()
        outputs = classifier.model.forward(batch)
        seconds.append(time.perf_counter() - began)
        batches.append(batch)
        return outputs

    step = replace(classifier, model=replace(classifier.model, forward=timed)).computation("")
    for call in range(_WARM_UP + _MOST_TIMED):
        step.compute(classifier.inputs.load(rows[[call % len(rows)]], None).items)
        if call + 1 >= _WARM_UP + _FEWEST_TIMED and sum(seconds) > _SECONDS:
            break
    for batch in islice(cycle(batches.copy()), _MOST_REPEATED if repeat else 0):
        if sum(seconds) > _SECONDS_AT_LEAST:
            break
        timed(batch)
    return median(seconds[_WARM_UP:])
