"""faultfirst compare"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from faultfirst.cli import gates, options

if TYPE_CHECKING:
    from faultfirst.analyses.compare.findings import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Run it, label the inputs in DIR/audit.csv from the top, and run it again until it has "
        "decided. With --check, one candidate that passes is a pass."
    )
    group = parser.add_argument_group("the comparison")
    group.add_argument("--out", metavar="DIR", help="the folder for the sheets and the results")
    gates.add_gate_arguments(group, required=True)
    group.add_argument(
        "--scope",
        choices=("inputs", "population"),
        default="inputs",
        help="judge these inputs (default), or the population that they were drawn from",
    )
    group.add_argument(
        "--prefer",
        choices=("smallest", "fastest"),
        default="smallest",
        help="which passing candidate to recommend (default: smallest)",
    )
    group.add_argument(
        "--sizes",
        metavar="SIZE",
        nargs="+",
        action="extend",
        help="of the models behind saved outputs: one each, as in 4.2MB, or by name: int8=4.2MB",
    )
    options.add_source_arguments(parser, embeddings=False, several=True)
    options.add_judge_arguments(parser, zero_shot=False)


def run(arguments: argparse.Namespace) -> int:
    from dataclasses import replace

    from faultfirst.api.compare import compare_from
    from faultfirst.gathering.candidate_names import named_candidates
    from faultfirst.report.gate_wording import in_preferred_order

    given = named_candidates(arguments.compressed)
    sources = replace(options.sources_from(arguments), compressed=given)
    rules = {name: getattr(arguments, name) for name in ("max_drop", "scope", "prefer", "seed")}
    result = compare_from(sources, arguments.out, arguments.sizes, **rules)
    failed = [own for own in in_preferred_order(result) if own.verdict == "fail"]
    nearest = min(failed, key=lambda own: own.flipped, default=None)
    gates.show(arguments, result, _lines(result, arguments.out), nearest and given[nearest.name])
    return gates.STATUS_OF[result.verdict] if arguments.check else 0


def _lines(result: "Comparison", out: str | None) -> Iterator[str]:
    from pathlib import Path

    from faultfirst.api.compare import PAGE_FILE
    from faultfirst.report import gate_wording as wording

    padded = []
    for heading, cells in wording.comparison_columns(result).items():
        column = [heading, *(cell if cell.isprintable() else repr(cell) for cell in cells)]
        pad = str.ljust if heading in wording.TEXT_COLUMNS else str.rjust
        padded.append([pad(cell, max(map(len, column))) for cell in column])
    yield from ("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    if result.not_compared:
        yield f"Not compared: {', '.join(map(repr, result.not_compared))}."
    for name, labels in wording.changed_labels(result).items():
        yield f"Most changed by {name!r}: {labels}."
    yield ""
    yield wording.recommendation(result, result.recommended)
    yield wording.coverage_of(result)
    yield result.reading
    if result.sheets:
        where = " and ".join(result.sheets)
        yield f"Labels to fill in: {len(result.to_label):,}, in {where}. Then run this again."
    elif result.to_label:
        yield f"Inputs to label next: {len(result.to_label):,}. Give --out DIR for a sheet."
    elif reason := wording.why_labels_cannot_help(result):
        yield reason
    if out:
        yield f"The page is {Path(out) / PAGE_FILE}."
