"""Reads a published test set, and perhaps shifts its inputs."""

from pathlib import Path

from faultfirst.study.deployed import labelled_inputs
from faultfirst.study.deployed.files import write_arrays
from scripts.step import run


def main(
    files: list[Path],
    *,
    reader: str,
    rows: int | None = None,
    shift: str | None = None,
    strength: float = 0,
    out: Path,
) -> None:
    data = getattr(labelled_inputs, reader)(*files).first(rows)
    if shift:
        data = labelled_inputs.shifted(data, shift, strength, seed=0)
    write_arrays(out, **vars(data))


if __name__ == "__main__":
    run(main)
