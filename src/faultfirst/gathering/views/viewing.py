"""A pool that grows as further models and encoders look at its inputs."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from faultfirst.core.arrays import Array, Floats, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.inputs import Inputs
from faultfirst.core.metrics import kappa
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted, some_of
from faultfirst.core.task import ONE_CLASS
from faultfirst.files.cache import Cache
from faultfirst.files.streaming import Computation, stream

_LEAST_PHOTO_SIDE = 64
_LEAST_AGREEMENT = 0.1  # Cohen's kappa.


class UnavailableError(FaultfirstError):
    """An encoder could not be loaded, and the run can go on without it."""


class Viewing:
    def __init__(self, pool: Pool, cache: Cache, threads: int) -> None:
        self.pool, self.cache, self.threads = pool, cache, threads
        inputs = pool.inputs
        is_viewable = inputs is not None and (inputs.kind == "texts" or inputs.are_pictures)
        self.kind = inputs.kind if inputs is not None and is_viewable else None

    @property
    def inputs(self) -> Inputs:
        assert self.pool.inputs is not None
        return self.pool.inputs

    @cached_property
    def are_photos(self) -> bool:
        """As against thumbnails and digits, of which there are usually many to a class."""
        if self.kind != "images" or self.pool.task is not ONE_CLASS:
            return False
        first = self.inputs.load(self.pool.input_rows[:9], _LEAST_PHOTO_SIDE).items
        sides = [min(picture.shape[:2]) for picture in self.inputs.pictures(first)]
        return bool(sides and np.median(sides) >= _LEAST_PHOTO_SIDE)

    def on_sample(self, step: Computation, among: Ints, size: int) -> tuple[Ints, Floats]:
        """The sampled rows that could be read, and their results."""
        rows = np.sort(np.random.default_rng(0).permutation(among)[:size])
        return self._run(step, rows, "Trying a sample")[:2]

    def on_all(self, step: Computation, title: str) -> Floats:
        """Inputs that cannot be read leave the pool."""
        read, results, reasons = self._run(step, np.arange(len(self.pool)), title)
        if reasons:
            skipped = {self.inputs.ids[row]: reason for row, reason in reasons.items()}
            self.pool.remarks.warn(
                f"Skipped {counted(len(skipped), 'unreadable image')}: {some_of([*skipped], 10)}."
            )
            self.pool = replace(self.pool.take(read), skipped=self.pool.skipped | skipped)
        return results

    def add_judge(self, outputs: Outputs, name: str) -> None:
        judge = replace(outputs, name=name, role="judge", class_names=self.pool.classes.names)
        self.pool = replace(self.pool, outputs=(*self.pool.outputs, judge))

    def add_embedding(self, points: Floats, encoder: str) -> None:
        record = self.pool.record | {"embeddings": encoder}
        self.pool = replace(self.pool, embeddings=points, record=record)

    def _run(
        self, step: Computation, rows: Ints, title: str
    ) -> tuple[Ints, Floats, dict[int, str]]:
        places = self.pool.input_rows[rows]
        streamed = stream(self.inputs, places, [step], self.cache, title)
        if step.name in streamed.failed:
            raise UnavailableError(streamed.failed[step.name])
        return rows[np.isin(places, streamed.rows)], streamed.results[step.name], streamed.skipped


def agree_beyond_chance(answers: Array, others: Array) -> bool:
    return kappa(answers, others) >= _LEAST_AGREEMENT
