"""What lm-eval's logs add to a pool besides their scores: the questions and the right options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted, quoted
from faultfirst.core.task import ONE_CLASS, UNLABELLED, Task
from faultfirst.files.lm_eval.log import Log, check_same_questions, read_log
from faultfirst.files.lm_eval.samples import is_log
from faultfirst.gathering.sources import GivenModel


def read_logs(
    models: list[GivenModel], settings: Mapping[str, Mapping[str, Any]], task: Task
) -> dict[str, Log]:
    """By the model's name, with the original first."""
    given = sorted((x for x in models if is_log(x.source)), key=lambda x: x.role != "original")
    if given and task is not ONE_CLASS:
        raise FaultfirstError(f"A question in {given[0].source} has one answer. Leave out --task.")
    if given and len(given) < len(models):
        other = next(model for model in models if all(model is not each for each in given))
        raise FaultfirstError(
            f"{given[0].source} is a log of lm-eval, but the {other.name} model's outputs are not, "
            "so their questions cannot be matched. Give a log for each model."
        )
    logs = {
        model.name: read_log(model.source, settings[model.name].get("output")) for model in given
    }
    for log in list(logs.values())[1:]:
        check_same_questions(log, next(iter(logs.values())))
    return logs


def with_logged_labels(pool: Pool, logs: list[Log], *, are_wanted: bool) -> Pool:
    """The logs' right options become the labels, unless the user gave their own."""
    first = logs[0]
    if first.other_metrics:
        pool.remarks.note(
            f"{pool.task.reading} For another way that is logged, give --output "
            f"{' or '.join(first.other_metrics)}."
        )
    _check_options_exist(pool)
    if not are_wanted:
        return pool
    labels, names = pool.labels, pool.ids.take(range(len(pool)))
    for log in logs:
        labels = pool.task.overruled(labels, log.targets[log.questions.ids.rows_of(names)])
    told = counted(int((labels != UNLABELLED).sum()), "question")
    pool.remarks.note(f"The logs hold the right option of {told}, and those are the labels.")
    return replace(pool, labels=labels, record=pool.record | {"labels": [first.outputs.source]})


def _check_options_exist(pool: Pool) -> None:
    rows = pool.labelled
    scores = np.max([outputs.scores[rows, pool.labels[rows]] for outputs in pool.outputs], axis=0)
    for row in rows[np.isneginf(scores)][:1]:
        raise FaultfirstError(
            f"The id {quoted(pool.ids[row])} is labelled "
            f"{quoted(pool.classes.name(pool.labels[row]))}, but that question has no such option. "
            "Give an option's letter, or its position from 0."
        )
