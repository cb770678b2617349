"""A user's own pair of models and labelled inputs, split as the study splits a dataset."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.gathering.gather import gather
from faultfirst.gathering.sources import Sources
from faultfirst.study.datasets.splitting import split_rows

_LEAST_LABELS = 100


@dataclass(frozen=True)
class OwnSubject:
    pool: Pool
    training: Ints
    ranked: Ints

    @property
    def rows(self) -> Ints:
        return np.concatenate([self.training, self.ranked])


def load_own_subject(sources: Sources) -> OwnSubject:
    """Inputs without a label are left out, since they cannot be scored."""
    pool = gather(sources)
    labelled = pool.labelled
    if len(labelled) < _LEAST_LABELS:
        raise FaultfirstError(
            f"{sources.labels} labels {len(labelled)} inputs, and a subject of the study needs "
            f"{_LEAST_LABELS}. To choose which to label, use `faultfirst rank`."
        )
    training, ranked = split_rows(len(labelled))
    return OwnSubject(pool, labelled[training], labelled[ranked])


def embed_own_inputs(sources: Sources, encoders: Mapping[str, str]) -> tuple[Floats, float]:
    """The embeddings of all inputs, and the seconds that they took."""
    began = time.perf_counter()
    pool = gather(sources, encoders=encoders)
    if pool.embeddings is None:
        reasons = " ".join([*pool.remarks.warnings, *pool.remarks.notes])
        raise FaultfirstError(
            f"{sources.inputs} could not be embedded; a subject needs images or texts. {reasons}"
        )
    return pool.embeddings.astype(np.float32), time.perf_counter() - began
