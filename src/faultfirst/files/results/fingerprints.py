"""Ties the labels kept in a folder to the inputs that they were given for.

An id such as `0` or `a.jpg` can name another input tomorrow. So each id on a sheet is stored with
a digest of its input's content, and with each model's answer and confidence. The content decides
where both runs have inputs. Otherwise it is enough that one model answers as one did before.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted, some_of
from faultfirst.core.task import ONE_CLASS
from faultfirst.files.reading import read_json
from faultfirst.files.storage import write_json

FINGERPRINTS_FILE = "fingerprints.json"
_FORMAT_VERSION = 1
_CONFIDENCE_TOLERANCE = 2e-3  # Admits another machine's rounding, and three decimals in a CSV file.


def write_fingerprints(
    folder: Path, pool: Pool, ids: Iterable[str], name: str = FINGERPRINTS_FILE
) -> None:
    rows = pool.ids.rows_of(sorted(set(ids)))
    rows = np.unique(rows[rows != UNKNOWN])
    record = {"format_version": _FORMAT_VERSION, "ids": pool.ids.take(rows), **_of(pool, rows)}
    write_json(folder / name, record)


def check_labels_belong(folder: Path, pool: Pool, name: str = FINGERPRINTS_FILE) -> None:
    """Refuse a folder whose labels are for other inputs than the pool's."""
    if not (file := folder / name).is_file():
        return
    match read_json(file):
        case {"format_version": 1, "ids": list(ids), "content": content, "models": list(models)}:
            rows = pool.ids.rows_of(ids)
        case _:
            raise FaultfirstError(
                f"{file} is damaged, or from a later faultfirst. Upgrade, or give another --out."
            )
    kept = np.flatnonzero(rows != UNKNOWN)
    now = _of(pool, rows[kept])
    if content and now["content"]:
        pairs = zip(kept, now["content"], strict=True)
        if changed := [ids[place] for place, digest in pairs if digest != content[place]]:
            raise FaultfirstError(
                f"The labels in {folder} are for other inputs: the content of "
                f"{counted(len(changed), 'input')} has changed ({some_of(changed)}). Give another "
                "--out, and label these inputs anew."
            )
    elif len(kept) and not any(_alike(old, kept, new) for old in models for new in now["models"]):
        raise FaultfirstError(
            f"The labels in {folder} may be for other inputs: no model answers these as one did "
            "when they were drawn. For new inputs, give another --out. If only the models are new, "
            "also copy the sheets to another folder and give them with --labels."
        )


def _of(pool: Pool, rows: Ints) -> dict[str, Any]:
    digests = [] if pool.inputs is None else pool.inputs.digests(pool.input_rows[rows])
    taken = (outputs.take(rows) for outputs in pool.outputs)
    return {
        "content": [digest.hex() for digest in digests],
        "models": [
            {
                "answers": _answers(outputs).tolist(),
                "confidences": outputs.probabilities.max(axis=1).astype(float).round(5).tolist(),
            }
            for outputs in taken
        ],
    }


def _answers(outputs: Outputs) -> Array:
    """Of several labels the likeliest, so that new thresholds keep a folder's labels."""
    answers = outputs.answers
    return answers if answers.ndim == 1 else ONE_CLASS.answers(outputs.probabilities)


def _alike(old: dict[str, Any], kept: Ints, new: dict[str, Any]) -> bool:
    gaps = np.abs(np.array(old["confidences"])[kept] - new["confidences"])
    is_same = [old["answers"][place] for place in kept] == new["answers"]
    return is_same and bool((gaps <= _CONFIDENCE_TOLERANCE).all())
