"""Makes a folder with one model, from a published --source file or a --hub model.

A --tool compresses it, and calibrates on the first rows of the test set.
"""

from pathlib import Path

from faultfirst.study.deployed.files import read_arrays
from faultfirst.study.deployed.models import make_model
from scripts.step import run


def main(
    test_set: Path,
    *,
    source: Path | None = None,
    hub: str = "",
    tool: str | None = None,
    pruned: float = 0,
    pixels: str | None = None,
    out: Path,
) -> None:
    recipe = {"tool": tool, "pruned": pruned}
    make_model(recipe, source or hub, read_arrays(test_set)["inputs"], pixels, out)


if __name__ == "__main__":
    run(main)
