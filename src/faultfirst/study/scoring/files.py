"""Writes a set of results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.files.storage import atomic_path, write_json, write_text
from faultfirst.study.scoring.outcome import Outcome
from faultfirst.study.scoring.provenance import provenance
from faultfirst.study.scoring.tidy import sample_images, tidy_tables


def write_results(outcomes: Sequence[Outcome], folder: Path, **origin: Any) -> None:
    """`origin` is what `provenance` takes."""
    for name, table in tidy_tables(outcomes).items():
        write_text(folder / f"{name}.csv", table.to_csv(index=False, float_format="%.6g"))
    with atomic_path(folder / "samples.npz") as partial:
        np.savez_compressed(partial, **sample_images(outcomes))  # type: ignore[arg-type]
    write_json(folder / "provenance.json", provenance(outcomes, **origin))
