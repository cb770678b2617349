"""The docs' figures on how many labels `compare` needs, from deployed/gates.csv."""

from pathlib import Path

import pandas as pd

from faultfirst.study.tables.formats import markdown_rows

_ROWS = {1: "one candidate", 13: "a model's 13 candidates together"}
_HEADINGS = {
    "every disagreement": "every disagreement",
    "random inputs": "random inputs, sequential",
    "compare": "`compare`",
    "compare with judges": "with judges",
    "compare in rounds": "in whole sheets",
}
_FORMATS = {"labels": ",.0f", "rounds": ".1f", "wrong_verdicts": ".2%", "any_wrong_pass": ".2%"}


def labels_to_decide(reference: Path, models: str = "all") -> str:
    """`models` may also be `development` or `report`."""
    rows = [
        [name, *(_cell(reference, models, count, method, "labels") for method in _HEADINGS)]
        for count, name in _ROWS.items()
    ]
    return markdown_rows(["mean labels until decided", *_HEADINGS.values()], rows)


def gate_figure(reference: Path, models: str, candidates: str, method: str, column: str) -> str:
    """A method's spaces are written as underscores."""
    return _cell(reference, models, int(candidates), method.replace("_", " "), column)


def _cell(reference: Path, models: str, candidates: int, method: str, column: str) -> str:
    table = pd.read_csv(reference / "deployed/gates.csv", index_col=[0, 1, 2])
    return format(table[column][models, candidates, method], _FORMATS[column])
