"""Joins the records of `deployed_compress_model` into two tables, which go beside --out."""

from pathlib import Path

import pandas as pd

from faultfirst.io.storage import read_json, write_text
from scripts.step import Facts, run

_TABLES = ("models", "mending")


def main(records: list[Path], *, max_drop: float, out: Path) -> Facts:
    found = {path.stem: read_json(path) for path in records}
    for table in _TABLES:
        rows = [
            {"model": name, "role": record["role"], **row}
            for name, record in found.items()
            for row in record[table]
        ]
        text = pd.DataFrame(rows).convert_dtypes().to_csv(index=False, float_format="%.4g")
        write_text(out.with_name(f"compress_{table}.csv"), text)
    return {"max_drop": max_drop}


if __name__ == "__main__":
    run(main)
