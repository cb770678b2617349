"""The docs' figures on `compress` and on `explain`'s remedy, from deployed/compress/*.json."""

from pathlib import Path
from typing import Any

import pandas as pd

from faultfirst.compare.report import size_in_words
from faultfirst.io.storage import read_json
from faultfirst.study.tables.formats import markdown_rows
from faultfirst.study.tables.layout import BLANK

_OURS = ("bytes", "labels", "change", "error", "truth", "seconds")
_CLEARLY_SMALLER, _WON_BACK = 0.85, 0.8


def compressed_sizes(reference: Path) -> str:
    rows = [
        [
            *(x["name"], x["role"]),
            *(_size(x[size]) for size in ("original_bytes", "int8_bytes", "stock_bytes", "bytes")),
            f"{x['labels']:.0f}",
            BLANK if pd.isna(x["bytes"]) else f"{_change(x['change'], x['error'])}: {x['truth']}",
        ]
        for x in _models(reference).to_dict("records")
    ]
    sizes = ["float", "best 8-bit", "best stock", "`compress`"]
    return markdown_rows(["model", "role", *sizes, "labels", "change, in points"], rows, texts=2)


def beside_nncf(reference: Path) -> str:
    def cells(x: dict[Any, Any], of: str) -> list[str]:
        if pd.isna(x[f"{of}bytes"]):
            return ["no model", BLANK, BLANK, BLANK]
        cost = f"{x[f'{of}labels']:,.0f}", f"{x[f'{of}seconds'] / 60:.1f}"
        return [_size(x[f"{of}bytes"]), _change(x[f"{of}change"], x[f"{of}error"]), *cost]

    rows = [
        [x["name"] * (not of), tool, *cells(x, of)]
        for x in _models(reference).dropna(subset="nncf_labels").to_dict("records")
        for tool, of in (("`compress`", ""), ("NNCF", "nncf_"))
    ]
    headings = ["model", "tool", "size", "change, in points", "labels", "CPU minutes"]
    return markdown_rows(headings, rows, texts=2)


def remedies(reference: Path) -> str:
    rows = [
        [
            *(x["name"], f"`{x['recipe']}`"),
            " → ".join(f"{100 * x[f'change_{when}']:+.1f}" for when in ("before", "after")),
            f"{x['won_back']:.0%}" if x["was_mended"] else "no remedy",
            " → ".join(_size(x[f"bytes_{when}"]) for when in ("before", "after")),
        ]
        for x in _remedies(reference).to_dict("records")
    ]
    headings = ["model", "damaged by", "change, in points", "won back", "size"]
    return markdown_rows(headings, rows, texts=2)


def compress_count(reference: Path, what: str) -> str:
    """In how many cases this is so, of those in which it could be."""
    models, mended = _models(reference), _remedies(reference)
    stock, int8, nncf = (models.dropna(subset=f"{x}_bytes") for x in ("stock", "int8", "nncf"))
    delivered = models.dropna(subset="bytes")
    cases = {
        "delivered": models["bytes"].notna(),
        "no_larger_than_stock": stock["bytes"] <= stock["stock_bytes"],
        "well_below_int8": int8["bytes"] <= _CLEARLY_SMALLER * int8["int8_bytes"],
        "no_larger_than_nncf": nncf["bytes"] <= nncf["nncf_bytes"],
        "far_fewer_labels": nncf["labels"] <= nncf["nncf_labels"] / 3,
        "beyond": delivered["truth"] == "beyond",
        "won_back": mended["won_back"] >= _WON_BACK,
        "worse": mended["won_back"] < 0,
    }[what]
    return f"{cases.sum()} of {len(cases)}"


def compress_made_by(reference: Path) -> str:
    records = _records(reference).values()
    commits, machines = (
        " and ".join(sorted({x["made_by"][key] for x in records})) for key in ("commit", "platform")
    )
    tools = sorted({f"{tool} {number}" for x in records for tool, number in x["tools"].items()})
    return f"commit {commits}, on {machines}, with {', '.join(tools)}"


def _records(reference: Path) -> dict[str, dict[str, Any]]:
    return {x.stem: read_json(x) for x in sorted(reference.glob("deployed/compress/*.json"))}


def _models(reference: Path) -> pd.DataFrame:
    """A stock recipe passes if `compare` says so, with it alone and all labels."""

    def summary(name: str, record: dict[str, Any]) -> dict[str, Any]:
        rows = {row["method"]: row for row in record["models"]}
        original, ours, nncf = rows.pop("original"), rows.pop("compress"), rows.pop("nncf", {})
        passed = {x: row["bytes"] for x, row in rows.items() if row.get("verdict") == "pass"}
        return {
            **{"name": f"`{name}`", "role": record["role"], "original_bytes": original["bytes"]},
            "stock_bytes": min(passed.values(), default=None),
            "int8_bytes": min((size for x, size in passed.items() if "int8" in x), default=None),
            **{key: ours.get(key) for key in _OURS},
            **{f"nncf_{key}": nncf.get(key) for key in _OURS},
        }

    table = pd.DataFrame(summary(*x) for x in _records(reference).items())
    return table.sort_values("role", ascending=False, kind="stable")


def _remedies(reference: Path) -> pd.DataFrame:
    records = _records(reference).items()
    return pd.DataFrame({"name": f"`{name}`", **x} for name, own in records for x in own["mending"])


def _size(count: float) -> str:
    return "none" if pd.isna(count) else size_in_words(int(count))


def _change(change: float, error: float) -> str:
    return f"{round(100 * change, 1) + 0:+.1f} ± {100 * error:.1f}"
