"""faultfirst estimate"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from faultfirst.cli import options

if TYPE_CHECKING:
    from faultfirst.analyses.estimate.audit import Interval
    from faultfirst.analyses.estimate.findings import Estimate

_CLASSES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Run it once, fill in the labels in DIR/audit.csv, and run it again. The exit status is 0 "
        "whatever the verdict: read that from --json."
    )
    group = parser.add_argument_group("the audit")
    group.add_argument("--out", metavar="DIR", help="the folder for the sheets and the result")
    group.add_argument(
        "--budget",
        metavar="N",
        type=options.positive,
        help="labels in all (default: the disagreements and 400 more, or 1,000 if more disagree)",
    )
    group.add_argument(
        "--focus",
        choices=("change", "accuracy"),
        help="the interval to narrow (default: change, which asks for disagreements first)",
    )
    group.add_argument(
        "--max-drop",
        metavar="SHARE",
        type=_share,
        help="answer pass, fail or undecided for a loss of accuracy of at most 0.01, or 1%%, …",
    )
    group.add_argument("--seed", metavar="N", type=int, help="of the draw (default: 0)")
    group.add_argument("--json", action="store_true", help="print one JSON object")
    options.add_source_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    import json

    from faultfirst.api.estimate import estimate_from

    sampling = {name: getattr(arguments, name) for name in ("budget", "focus", "seed")}
    sources = options.sources_from(arguments)
    result = estimate_from(sources, arguments.out, arguments.max_drop, **sampling)
    print(json.dumps(result.as_json(), indent=2) if arguments.json else "\n".join(_lines(result)))
    return 0


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is no share, such as 0.01 or 1%") from None


def _lines(result: "Estimate") -> Iterator[str]:
    done = result.sample_size - len(result.to_label)
    yield f"Sample: {result.sample_size:,} of {result.inputs:,} inputs, {done:,} labelled."
    if result.disagreements is not None:
        yield f"Inputs on which the models disagree: {result.disagreements:,}."
    yield f"Accuracy, in %: {_in_words(result.accuracy, '.2f')}."
    if result.change is not None:
        yield f"Change from the original, in points: {_in_words(result.change, '+.2f')}."
    if done:
        yield from _class_lines(result)
    if result.max_drop is not None:
        yield (
            f"For a drop of at most {100 * result.max_drop:g}%: {result.verdict} overall, "
            f"{result.class_verdict} by class."
        )
    yield from _next_step(result)


def _class_lines(result: "Estimate") -> Iterator[str]:
    worst_first = sorted(
        result.classes or (), key=lambda own: (own.verdict != "fail", own.change.low)
    )
    shown = worst_first[:_CLASSES_SHOWN]
    width = max((len(own.name) for own in shown), default=0)
    for own in shown:
        words = [f"{own.name:<{width}}", own.verdict and f"{own.verdict:<9}"]
        yield "  " + "  ".join(filter(None, [*words, _in_words(own.change, "+.2f")]))
    if hidden := len(worst_first) - len(shown):
        yield f"  … and {hidden:,} more in --json."


def _next_step(result: "Estimate") -> Iterator[str]:
    if result.sheets:
        where = " and ".join(result.sheets)
        yield f"Labels to fill in: {len(result.to_label):,}, in {where}. Then run this again."
    elif result.to_label:
        yield f"Labels missing: {len(result.to_label):,}. Give --out DIR for a sheet of them."
    elif "undecided" in (result.verdict, result.class_verdict):
        yield "To decide, give a larger --budget. The labels so far still count."


def _in_words(interval: "Interval", form: str) -> str:
    low, high = (format(100 * end, form) for end in (interval.low, interval.high))
    if interval.low == interval.high:
        return f"{low} exactly"
    if interval.estimate is None:
        return f"between {low} and {high}"
    return f"{format(100 * interval.estimate, form)} (95% interval {low} to {high})"
