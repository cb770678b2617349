"""Where an input has several labels: which of them a candidate drops or adds."""

from dataclasses import dataclass

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.classes import Classes
from faultfirst.core.task import UNLABELLED


@dataclass(frozen=True, kw_only=True)
class LabelChange:
    """Counts of inputs. The last two cover only those that are labelled so far."""

    label: str
    dropped: int
    added: int
    broken: int  # The original had it right.
    mended: int


def label_changes(
    before: Array, after: Array, labels: Array, classes: Classes
) -> list[LabelChange]:
    """The labels that changed at all, the most often first."""
    dropped, added = (before > after).sum(axis=0), (before < after).sum(axis=0)
    is_judged = (before != after) & (labels != UNLABELLED)
    broken, mended = ((is_judged & (x == labels)).sum(axis=0) for x in (before, after))
    return [
        LabelChange(
            label=classes.name(index),
            dropped=int(dropped[index]),
            added=int(added[index]),
            broken=int(broken[index]),
            mended=int(mended[index]),
        )
        for index in np.argsort(-(dropped + added), kind="stable").tolist()
        if dropped[index] or added[index]
    ]
