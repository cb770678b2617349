"""Compares a scores.csv with the release's at `quick` scale. Further rows and columns may be there.

Usage: python tests/release/golden.py results/quick/scores.csv [TOLERANCE]

The release's embeddings differ in the fifth decimal between conda's packages and pip's, and boosted
trees magnify that. So it has two results, and a run must give one of them whole. Both are from
Linux on x86-64; another processor's arithmetic may need a TOLERANCE.
"""

import csv
import math
import sys
from pathlib import Path

STORED = Path(__file__).parent / "stored"
KEY = ("subject", "ranker", "repeat", "labels", "draw", "metric")


def scores_in(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return {",".join(row[name] for name in KEY): row["value"] for row in csv.DictReader(file)}


def differences(path, expected, tolerance=0.0):
    """One line for each of the expected scores that is missing or another."""
    now = scores_in(path)
    return [
        f"{key}: was {value}, is {now.get(key, 'missing')}"
        for key, value in expected.items()
        if now.get(key) != value
        and not abs(float(now.get(key) or math.nan) - float(value or math.nan)) <= tolerance
    ]


def compare(path, tolerance=0.0):
    """The nearer golden result's name, and the differences from it."""
    conda = scores_in(STORED / "quick_scores.csv")
    goldens = {"conda": conda, "pip": conda | scores_in(STORED / "quick_scores_with_pip.csv")}
    found = {name: differences(path, scores, tolerance) for name, scores in goldens.items()}
    return min(found.items(), key=lambda item: len(item[1]))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    name, lines = compare(sys.argv[1], *map(float, sys.argv[2:]))
    print(*lines, f"{len(lines)} scores differ from the release's with {name}.", sep="\n")
    sys.exit(bool(lines))
