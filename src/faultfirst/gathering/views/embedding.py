"""Embeds a pool's inputs, unless a sample shows that the encoder cannot tell its classes apart."""

import numpy as np

from faultfirst.core.task import ONE_CLASS
from faultfirst.encoders.embedding import OUR_ENCODERS, embedding_computation
from faultfirst.encoders.geometry.neighbours import nearest
from faultfirst.files.streaming import Computation
from faultfirst.gathering.views.viewing import UnavailableError, Viewing, agree_beyond_chance

_SAMPLE, _CLASSES_IN_SAMPLE = 400, 20
_LEAST_ROWS_TO_SAMPLE = 2 * _SAMPLE


def add_embedding(viewing: Viewing, *, is_needed: bool) -> None:
    encoder, remarks = OUR_ENCODERS[viewing.inputs.kind], viewing.pool.remarks
    step = embedding_computation(encoder, viewing.inputs, viewing.threads)
    try:
        if is_needed or _tells_classes_apart(viewing, step):
            viewing.add_embedding(viewing.on_all(step, "Embedding"), encoder)
        else:
            remarks.note(
                f"On a sample, inputs that {encoder} finds alike do not get the same answer, so "
                "the rest are not embedded. --group-duplicates embeds them all."
            )
    except UnavailableError as error:
        remarks.warn(f"The inputs could not be embedded. {error}")


def _tells_classes_apart(viewing: Viewing, step: Computation) -> bool:
    """The sample keeps to a few classes, so that its inputs have their like among the others."""
    pool = viewing.pool
    if len(pool) < _LEAST_ROWS_TO_SAMPLE or pool.task is not ONE_CLASS:
        return True
    answers = pool.candidate.answers
    commonest = np.argsort(-np.bincount(answers), kind="stable")[:_CLASSES_IN_SAMPLE]
    rows, points = viewing.on_sample(step, np.flatnonzero(np.isin(answers, commonest)), _SAMPLE)
    everyone = np.arange(len(rows))
    neighbours = np.concatenate([x[:, 0] for _, x, _ in nearest(points, everyone, everyone, 1)])
    return agree_beyond_chance(answers[rows], answers[rows[neighbours]])
