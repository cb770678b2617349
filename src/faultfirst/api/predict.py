"""Run one model on a user's inputs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Floats, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.task import ONE_CLASS
from faultfirst.files.labels.columns import LABEL_COLUMNS
from faultfirst.files.reading import PathLike
from faultfirst.files.results.destinations import check_destination, check_holds_no_additions
from faultfirst.files.storage import atomic_files, atomic_path, write_array
from faultfirst.files.tables.reading import column_key
from faultfirst.files.tables.writing import write_csv
from faultfirst.gathering.diagnosis import MOST_SATURATED
from faultfirst.gathering.gather import gather
from faultfirst.gathering.joining import id_list_path, write_id_list
from faultfirst.gathering.sources import Sources


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """One model's answers. It can stand for its `probabilities` wherever an array is taken."""

    ids: Array
    probabilities: Floats
    classes: tuple[str, ...] | None
    runtime: str
    accuracy: float | None  # On the labelled inputs, if there are any.
    skipped: dict[str, str]
    notes: list[str]
    warnings: list[str]
    _outputs: Outputs | None = field(default=None, repr=False, compare=False)  # with any logits

    @property
    def predicted(self) -> Ints:
        return (self._outputs.task if self._outputs else ONE_CLASS).answers(self.probabilities)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.probabilities, dtype=dtype, copy=copy)


def predict(
    model: Any,
    inputs: Any,
    *,
    pixels: str | tuple[float, float] | None = None,
    classes: Any = None,
    preprocessing: Any = None,
    labels: Any = None,
    text_column: str | None = None,
    task: str | None = None,
    thresholds: Any = None,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Predictions:
    """A model's class probabilities, one row an input.

    `model` is a file, a Hugging Face folder or a function of a batch. `inputs` is an array, a
    list of texts, a folder of images or a file. `pixels` is the range that the model expects, such
    as "0-1"; `preprocessing` is a mapping or a file with the other settings. With `labels` the
    result has an accuracy, and the preprocessing is checked against its neighbours. `out` names an
    .npy, .npz or .csv file to write.
    """
    sources = Sources(
        compressed=model,
        inputs=inputs,
        labels=labels,
        preprocessing=[preprocessing, {"pixels": pixels, "classes": classes}],
        text_column=text_column,
        task=task,
        thresholds=thresholds,
        cache=cache,
        threads=threads,
    )
    return predict_from(sources, out)


def predict_from(sources: Sources, out: PathLike | None) -> Predictions:
    if out is not None:
        if Path(out).suffix.lower() not in (".npy", ".npz", ".csv"):
            raise FaultfirstError(
                f"Cannot write {out}. Give a name that ends in .npy, .npz or .csv."
            )
        check_destination(Path(out), sources.files)
        if Path(out).suffix.lower() == ".npy":
            check_destination(id_list_path(Path(out)), sources.files)
        elif Path(out).suffix.lower() == ".csv":
            check_holds_no_additions(Path(out), lambda name: column_key(name) not in LABEL_COLUMNS)
    pool = gather(sources)
    if out is not None:
        with atomic_files(Path(out).parent) as staging:
            _write(staging / Path(out).name, pool)
    is_right = ~pool.is_fault[pool.labelled]
    return Predictions(
        ids=pool.ids.as_array(np.arange(len(pool.ids))),
        probabilities=pool.candidate.probabilities,
        classes=pool.classes.names,
        runtime=pool.candidate.runtime,
        accuracy=float(is_right.mean()) if len(is_right) else None,
        skipped=pool.skipped,
        notes=pool.remarks.notes,
        warnings=pool.remarks.warnings,
        _outputs=pool.candidate,
    )


def _write(path: Path, pool: Pool) -> None:
    ids, names = pool.ids, pool.classes.names
    share = pool.candidate.are_logits and pool.candidate.saturated_share
    if share > MOST_SATURATED and path.suffix.lower() != ".npz":
        pool.remarks.warn(
            f"The probabilities in {path.name} are saturated: {share:.0%} of the answers have "
            "exactly 1. To rank them, save an .npz file, which keeps the logits too."
        )
    if path.suffix.lower() == ".npy":
        write_array(path, pool.candidate.probabilities)
        write_id_list(path, ids)
    elif path.suffix.lower() == ".npz":
        arrays: dict[str, Any] = {"ids": ids.names, "classes": names}
        with atomic_path(path) as partial, partial.open("wb") as file:
            given = {key: values for key, values in arrays.items() if values}
            if pool.candidate.are_logits and pool.candidate.saturated_share:
                given["logits"] = pool.candidate.scores
            np.savez(file, probabilities=pool.candidate.probabilities, **given)
    else:
        is_named = names is not None and len(set(names)) == len(names)
        header = [f"p_{name}" for name in names or ()]
        header = header if is_named else [f"p{index}" for index in range(pool.classes.count)]
        columns = dict(zip(header, pool.candidate.probabilities.T, strict=True))
        write_csv(path, {"id": ids.as_array(np.arange(len(ids))), **columns})
