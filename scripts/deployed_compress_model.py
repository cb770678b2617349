"""Runs `compress` on one published model beside the stock recipes and NNCF, and mends their damage.

The files are published ones, of which --model names those that it needs.
"""

import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from faultfirst.study.deployed.compression import trials_of
from scripts.step import Facts, run

_TOOLS = ("ai-edge-litert", "coremltools", "litert-quantizer", "nncf", "onnxruntime")


def main(files: list[Path], *, model: dict[str, Any], max_drop: float, out: Path) -> Facts:
    with tempfile.TemporaryDirectory() as scratch:
        rows = trials_of(model, {x.name: x for x in files}, max_drop, Path(scratch))
    tools = {name: version(name) for name in _TOOLS}
    return {**model, "max_drop": max_drop, "tools": tools, **rows}


if __name__ == "__main__":
    run(main)
