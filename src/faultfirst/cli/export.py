"""faultfirst export"""

import argparse

from faultfirst.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ranking", metavar="RANKING", help="a ranking.csv, or its folder")
    parser.add_argument(
        "--top", metavar="N", type=options.positive, required=True, help="how many inputs"
    )
    parser.add_argument(
        "--out", metavar="DIR", help="a new or empty folder (default: export, beside the ranking)"
    )
    options.add_inputs_arguments(parser.add_argument_group("if the inputs have moved since rank"))


def run(arguments: argparse.Namespace) -> int:
    from pathlib import Path
    from shlex import quote

    from faultfirst.api.export import export

    ranking = Path(arguments.ranking)
    out = Path(arguments.out or (ranking if ranking.is_dir() else ranking.parent) / "export")
    count = export(
        ranking,
        top=arguments.top,
        out=out,
        inputs=arguments.inputs,
        text_column=arguments.text_column,
    )
    print(f"Wrote {count:,} inputs to {out}.")
    print("Fill in its labels.csv, or import its tasks.json into Label Studio.")
    if (out / "images").is_dir():
        print("For Label Studio to show the images, start it with")
        print("  LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true")
        print(f"  LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={quote(str(out.resolve()))}")
        print(
            f"and add {out.resolve() / 'images'} to the project as local storage, without syncing."
        )
    print("Then give that file, or Label Studio's export, to rank with --labels.")
    return 0
