"""The docs' tables on planted damage, from deployed/explanations_*.csv."""

from pathlib import Path

import pandas as pd

from faultfirst.study.tables.formats import markdown_rows

_LEAST_PRECISION, _LEAST_RECALL = 0.6, 0.5
_FINDERS = {"explain": "", "SliceLine, α 0.8": "sliceline_0.8_", "α 0.95": "sliceline_0.95_"}


def planted_slices(reference: Path) -> str:
    cases = _table(reference, "slices").dropna(subset="planted")
    hits = pd.DataFrame(
        {
            name: (cases[f"{prefix}precision"] >= _LEAST_PRECISION)
            & (cases[f"{prefix}recall"] >= _LEAST_RECALL)
            for name, prefix in _FINDERS.items()
        }
    )
    return _counts("Planted group", hits, cases["kind"])


def false_slices(reference: Path, *case: str) -> str:
    runs = _table(reference, "slices").query("kind == 'scattered'")
    runs = runs[runs["case"] == " ".join(case)]
    return f"{(runs['slices'] > 0).sum()} of {len(runs)}"


def planted_layers(reference: Path) -> str:
    cases = _table(reference, "layers")
    hits = {"explain": cases["rank"] == 1, "The runtime's debugger": cases["debugger_is_right"]}
    runtime = cases["subject"].map(lambda name: "TFLite" if name == "resnet" else "ONNX Runtime")
    return _counts("Damage", pd.DataFrame(hits), runtime + ", " + cases["damage"])


def mended_accuracy(reference: Path) -> str:
    rows = []
    for _, case in _table(reference, "advice").iterrows():
        lost = case["original"] - case["damaged"]
        mended = (
            f"{case[how]:.1%} ({(case[how] - case['damaged']) / lost:.0%})"
            for how in ("advised", "random")
        )
        accuracies = f"{case['original']:.1%}", f"{case['damaged']:.1%}"
        rows.append([case["case"], f"{case['unseen']:,}", *accuracies, *mended])
    header = ["Case", "Unseen inputs", "Float", "Damaged", "Mended", "Random calibration"]
    return markdown_rows(header, rows)


def _table(reference: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(reference / f"deployed/explanations_{name}.csv")


def _counts(title: str, hits: pd.DataFrame, kinds: pd.Series) -> str:
    rows = [[str(kind), str(len(x)), *map(str, x.sum())] for kind, x in hits.groupby(kinds)]
    totals = (f"**{count} ({count / len(hits):.0%})**" for count in hits.sum())
    return markdown_rows([title, "Cases", *hits], [*rows, ["**all**", str(len(hits)), *totals]])
