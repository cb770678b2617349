"""Joins the families' scores, and writes the tables that follow from them in the folder OUT."""

from pathlib import Path

import pandas as pd

from faultfirst.files.storage import read_json, write_json, write_text
from faultfirst.study.deployed.tables import report
from scripts.step import Facts, run

_FIRST_COLUMNS = ["family", "role", "subject"]


def main(families: list[Path], *, facts: list[Path], out: Path) -> None:
    scores, subjects = [], []
    for path in families:
        own = read_json(path.with_suffix(".json"))
        about = {"family": path.stem, "role": own["role"]}
        scores.append(pd.read_csv(path).assign(**about))
        subjects.append(pd.DataFrame(own["subjects"]).assign(**about))
    for name, parts in {"scores": scores, "subjects": subjects}.items():
        table = pd.concat(parts).set_index(_FIRST_COLUMNS)
        write_text(out / f"{name}.csv", table.to_csv(float_format="%.5g"))
    encoders: Facts = {}
    made_by: Facts = {}
    for path in (*facts, *(path.with_suffix(".json") for path in families)):
        own = read_json(path)
        packages = made_by.get("packages", {}) | own["made_by"]["packages"]
        made_by |= own.pop("made_by") | {"packages": packages}
        if "embedding" in own:
            encoders[path.parent.name] = own
    write_json(out / "provenance.json", {"scale": "deployed", **made_by, "encoders": encoders})
    write_text(out / "report.md", report(out))


if __name__ == "__main__":
    run(main)
