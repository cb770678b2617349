"""What the commands `estimate` and `compare` share."""

import argparse
import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from faultfirst.cli import options

STATUS_OF = {"pass": 0, "fail": 1, "undecided": 3}


def add_gate_arguments(group: Any, *, required: bool) -> None:
    group.add_argument(
        "--max-drop",
        metavar="SHARE",
        type=_share,
        required=required,
        help="answer pass, fail or undecided for a loss of accuracy of at most 0.01, or 1%%, …",
    )
    group.add_argument("--seed", metavar="N", type=int, help="of the draw (default: 0)")
    group.add_argument(
        "--check", action="store_true", help="exit with 0 for pass, 1 for fail, 3 for undecided"
    )
    group.add_argument("--json", action="store_true", help="print one JSON object")


def show(arguments: argparse.Namespace, result: Any, lines: Iterable[str], failed: Any) -> None:
    """`failed` is the file of a model that failed, or None."""
    print(json.dumps(result.as_json(), indent=2) if arguments.json else "\n".join(lines))
    if result.sheets and not arguments.json:
        print(f"To label them in a browser: faultfirst label {shlex.quote(str(arguments.out))}")
    if failed is not None:
        words = options.as_words(arguments, compressed=failed)
        out = Path(arguments.out or ".") / "explanation"
        command = shlex.join(["faultfirst", "explain", *words, "--out", str(out)])
        print(f"To see why it fails: {command}", file=sys.stderr if arguments.json else sys.stdout)


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is no share, such as 0.01 or 1%") from None
