"""Labels as the page holds them, which is the same for every task."""

from typing import Any

import numpy as np

from faultfirst.core.classes import LACKING, Classes
from faultfirst.core.pool import Pool
from faultfirst.core.task import SEPARATOR, OneOption, SeveralLabels
from faultfirst.files.labels.voting import UNSURE, unsure_word

# Numbers of the model's classes; UNSURE, or a class that the model lacks; or no answer yet.
Label = list[int] | str | None

MAX_NAME_CHARACTERS = 200


def vocabulary(pool: Pool) -> dict[str, Any]:
    classes, is_multi = pool.classes, isinstance(pool.task, SeveralLabels)
    own = range(own_class_count(classes))
    return {
        "classes": [classes.name(index)[:MAX_NAME_CHARACTERS] for index in own],
        "written": [classes.written(index) for index in own],
        "lacking": list(map(classes.name, range(len(own), classes.count))),
        "mayLack": may_lack_classes(pool),
        "lackingPrefix": LACKING,
        "unsure": unsure_word(classes),
        "isMulti": is_multi,
        "isQuestion": isinstance(pool.task, OneOption),
        "separator": SEPARATOR,
        "none": pool.task.written(np.zeros(classes.count), classes) if is_multi else None,
    }


def may_lack_classes(pool: Pool) -> bool:
    return not isinstance(pool.task, SeveralLabels | OneOption)


def own_class_count(classes: Classes) -> int:
    count = classes.count
    while classes.is_lacking(count - 1):
        count -= 1
    return count


def label_of(pool: Pool, row: int) -> Label:
    if pool.task.is_known(pool.labels[row]):
        return as_label(pool.labels[row], pool.classes)
    return UNSURE if pool.unsure is not None and pool.unsure[row] else None


def name_of(label: Label, classes: Classes) -> str:
    return ", ".join(map(classes.name, label)) if isinstance(label, list) else label or ""


def as_label(answer: Any, classes: Classes) -> Label:
    if np.ndim(answer):
        return np.flatnonzero(answer).tolist()
    return classes.name(answer) if classes.is_lacking(answer) else [int(answer)]
