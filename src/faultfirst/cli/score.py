"""faultfirst score"""

import argparse

from faultfirst.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ranking", metavar="RANKING", help="a ranking.csv, or its folder")
    options.add_labels_argument(parser, required=True)
    parser.add_argument("--classes", metavar="NAMES", help="class names, if rank had none")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> int:
    import json
    from pathlib import Path

    from faultfirst.api.score import score

    result = score(arguments.ranking, list(map(Path, arguments.labels)), classes=arguments.classes)
    if arguments.json:
        print(json.dumps(result.as_json(), indent=2))
    elif not result.faults:
        print(f"No fault among {result.inputs:,} labelled inputs, so APFD is undefined.")
    else:
        print(f"{result.faults:,} faults among {result.inputs:,} labelled inputs.")
        print(f"APFD {result.apfd:.3f} (a random order 0.500, the best {result.best_apfd:.3f}).")
        for percent in (1, 5, 10, 20, 50):
            print(f"The first {percent:>2}% hold {result.pfd[percent]:>4.0%} of the faults.")
    return 0
