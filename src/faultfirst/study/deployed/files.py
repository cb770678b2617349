"""The arrays that pass between the deployed scale's steps."""

from pathlib import Path

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.outputs import Outputs
from faultfirst.files.storage import atomic_path
from faultfirst.study.deployed.labelled_inputs import LabelledInputs


def write_arrays(path: Path, **arrays: Array | str | bool | list[str] | None) -> None:
    with atomic_path(path) as partial:
        np.savez(partial, **{name: x for name, x in arrays.items() if x is not None})  # type: ignore[arg-type]


def read_arrays(path: Path) -> dict[str, Array]:
    with np.load(path) as file:
        return dict(file)


def read_test_set(path: Path) -> LabelledInputs:
    arrays = read_arrays(path)
    return LabelledInputs(arrays.get("inputs"), arrays["labels"], arrays["classes"].tolist())


def write_outputs(path: Path, outputs: Outputs) -> None:
    write_arrays(
        path, scores=outputs.scores, are_logits=outputs.are_logits, runtime=outputs.runtime
    )


def read_outputs(path: Path) -> Outputs:
    scores, are_logits, runtime = read_arrays(path).values()
    return Outputs(scores, are_logits=bool(are_logits), runtime=str(runtime))
