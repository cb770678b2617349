"""faultfirst label"""

import argparse
from pathlib import Path

from faultfirst.cli import options
from faultfirst.core.errors import FaultfirstError, needs_extra

_LAST_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="the --out of rank, estimate or compare"
    )
    parser.add_argument(
        "--port", metavar="N", type=_port, help="default: 8642, or a free one; 0 is any free one"
    )
    parser.add_argument(
        "--threads", metavar="N", type=options.positive, default=1, help="for ranking (default: 1)"
    )
    shown = parser.add_argument_group("if the model's inputs are features")
    shown.add_argument(
        "--show",
        metavar="T",
        type=Path,
        help="a table with id and a column of texts or of sound or image files, or a folder of "
        "such files named by id",
    )
    shown.add_argument(
        "--show-column", metavar="NAME", help="if it is not called audio, image, file or text"
    )
    options.add_inputs_arguments(parser.add_argument_group("if the inputs have moved"))


def run(arguments: argparse.Namespace) -> int:
    with needs_extra("label", "faultfirst label"):
        from faultfirst.server.serving import Options, listening

    if arguments.show_column and not arguments.show:
        raise FaultfirstError("--show-column names a column of a table. Give that with --show.")
    chosen = Options(**{name: getattr(arguments, name) for name in Options.__dataclass_fields__})
    with listening(arguments.folder, chosen) as served:
        job = served.sitting.job
        print(f"Open {served.address}")
        print(f"Each answer is saved in {job.sheet}. Ctrl-C stops.", flush=True)
        served.server.run()
    if job.sheet.exists():
        print(f"\n{job.finish(served.sitting.pool)}")
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > _LAST_PORT:
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 0 to {_LAST_PORT}")
    return int(text)
