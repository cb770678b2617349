"""faultfirst explain"""

import argparse

from faultfirst.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "No label is needed. Layers are examined for two ONNX or two TFLite files."
    parser.add_argument(
        "--out",
        metavar="DIR",
        required=True,
        help="for slices.csv, members.csv, layers.csv, calibration.csv and report.html",
    )
    group = parser.add_argument_group("where to look")
    group.add_argument("--metadata", metavar="T", help="a table with the column id and any others")
    group.add_argument(
        "--no-embed", action="store_true", help="run no encoder: quicker, but finds no regions"
    )
    group.add_argument("--seed", metavar="N", type=int, default=0, help="of samples (default: 0)")
    options.add_source_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from pathlib import Path

    from faultfirst.analyses.explain.wording import percent
    from faultfirst.api.explain import explain_from
    from faultfirst.files.results.explanation_folder import PAGE_FILE

    out, sources = Path(arguments.out), options.sources_from(arguments)
    result = explain_from(
        sources, arguments.metadata, out, embed=not arguments.no_embed, seed=arguments.seed
    )
    print(*result.summary, sep="\n")
    for number, each in enumerate(result.slices, start=1):
        flips = f"{each.flips:,} of {len(each.ids):,} flipped ({percent(each.flip_rate)})"
        print(f"  {number}. {each.description}: {flips}")
    rest = "the examples and the lines to paste" if result.advice.code else "the details"
    print(f"Open {out / PAGE_FILE} for {rest}.")
    return 0
