"""Plants damage with the real quantizers, and measures how well `explain` finds and mends it.

It writes explanations_slices.csv, explanations_layers.csv and explanations_advice.csv in OUT.
DATA and MODELS are the folders with the files that docs/explain.md names.
"""

import tempfile
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.files.storage import write_json, write_text
from faultfirst.study.deployed.plan import Plan
from faultfirst.study.deployed.planted.cases import all_cases
from faultfirst.study.deployed.planted.subjects import Role
from scripts.step import CLONE, commit, run

_TOOLS = ("ai-edge-litert", "onnxruntime", "sliceline", "tensorflow")


def main(data: Path, models: Path, *, out: Path, role: str | None = None) -> None:
    chosen: Any = role or "report"
    if chosen not in get_args(Role):
        raise FaultfirstError(f"There is no role '{role}'. {suggestion(role, get_args(Role))}")
    tables = defaultdict(list)
    plan = Plan(CLONE / "resources/deployed.yaml")
    with tempfile.TemporaryDirectory() as scratch:
        for table, row in all_cases(data, models, plan, chosen, Path(scratch)):
            print(table, row, flush=True)
            tables[table].append(row)
    for table, rows in tables.items():
        text = pd.DataFrame(rows).to_csv(index=False, float_format="%.4g")
        write_text(out / f"explanations_{table}.csv", text)
    versions = {name: version(name) for name in _TOOLS}
    write_json(out / "explanations.json", {"role": chosen, "commit": commit(), **versions})


if __name__ == "__main__":
    run(main)
