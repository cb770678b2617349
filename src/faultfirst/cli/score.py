"""faultfirst score"""

import argparse
from typing import TYPE_CHECKING

from faultfirst.cli import options

if TYPE_CHECKING:
    from faultfirst.api.score import LabelScore

_LABELS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ranking", metavar="RANKING", help="a ranking.csv, or its folder")
    options.add_labels_argument(parser, required=True)
    parser.add_argument("--classes", metavar="NAMES", help="class names, if rank had none")
    options.add_task_arguments(parser, thresholds=False)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> int:
    import json
    from pathlib import Path

    from faultfirst.api.score import score

    labels = list(map(Path, arguments.labels))
    result = score(arguments.ranking, labels, classes=arguments.classes, task=arguments.task)
    if arguments.json:
        print(json.dumps(result.as_json(), indent=2))
    elif not result.faults:
        print(f"No fault among {result.inputs:,} labelled inputs, so APFD is undefined.")
    else:
        print(f"{result.faults:,} faults among {result.inputs:,} labelled inputs.")
        print(f"APFD {result.apfd:.3f} (a random order 0.500, the best {result.best_apfd:.3f}).")
        for percent in (1, 5, 10, 20, 50):
            print(f"The first {percent:>2}% hold {result.pfd[percent]:>4.0%} of the faults.")
        _print_labels([own for own in result.by_label or () if own.apfd is not None])
    return 0


def _print_labels(faulty: "list[LabelScore]") -> None:
    shown = faulty[:_LABELS_SHOWN]
    width = max([len("label"), *(len(own.label) for own in shown)])
    if shown:
        print(f"{'label':<{width}}   inputs   missed spurious   APFD")
    for own in shown:
        counts = f"{own.inputs:>8,} {own.missed:>8,} {own.spurious:>8,}"
        print(f"{own.label:<{width}} {counts} {own.apfd:>6.3f}")
    if hidden := len(faulty) - len(shown):
        print(f"… and {hidden:,} more in --json.")
