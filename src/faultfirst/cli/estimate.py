"""faultfirst estimate"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from faultfirst.cli import gates, options

if TYPE_CHECKING:
    from faultfirst.analyses.estimate.findings import Estimate

_CLASSES_SHOWN = 20
_WIDEST_SHOWN = 1.0  # An interval of 100 points.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Run it once, fill in the labels in DIR/audit.csv, and run it again. Without --check, the "
        "exit status is 0 whatever the verdict."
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
    gates.add_gate_arguments(group, required=False)
    group.add_argument(
        "--by-class",
        choices=("beyond-noise", "exact"),
        help="fail a class for a drop that chance does not explain (default), or for any",
    )
    options.add_source_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from faultfirst.api.estimate import estimate_from
    from faultfirst.core.errors import FaultfirstError

    if arguments.check and arguments.max_drop is None:
        raise FaultfirstError("--check needs a limit to check. Give --max-drop.")
    sampling = {name: getattr(arguments, name) for name in ("budget", "focus", "seed")}
    sources = options.sources_from(arguments)
    gate = arguments.max_drop, arguments.by_class
    result = estimate_from(sources, arguments.out, *gate, **sampling)
    failed = arguments.compressed if result.gate == "fail" else None
    gates.show(arguments, result, _lines(result), failed)
    return gates.STATUS_OF[result.gate] if arguments.check and result.gate else 0


def _lines(result: "Estimate") -> Iterator[str]:
    from faultfirst.report.gate_wording import (
        estimate_verdicts,
        in_words,
        meaning_of_class_verdicts,
    )

    done = result.sample_size - len(result.to_label) - result.unsure
    unsure = f", {result.unsure:,} unsure" if result.unsure else ""
    yield f"Sample: {result.sample_size:,} of {result.inputs:,} inputs, {done:,} labelled{unsure}."
    if result.disagreements is not None:
        yield f"Inputs on which the models disagree: {result.disagreements:,}."
    yield f"Accuracy, in %: {in_words(result.accuracy, '.2f')}."
    if result.change is not None:
        yield f"Change from the original, in points: {in_words(result.change)}."
    if done:
        yield from _class_lines(result)
    if verdicts := estimate_verdicts(result):
        yield verdicts
        if meaning := meaning_of_class_verdicts(result):
            yield meaning
        yield f"The verdicts cover these inputs. {result.reading}"
    else:
        yield result.reading
    yield from _next_step(result)


def _class_lines(result: "Estimate") -> Iterator[str]:
    from faultfirst.report.gate_wording import in_words

    classes = result.classes or []
    telling = [
        own
        for own in classes
        if own.verdict == "fail" or own.change.high - own.change.low < _WIDEST_SHOWN
    ]
    telling.sort(key=lambda own: (own.verdict != "fail", own.verdict == "pass", own.change.low))
    shown = telling[:_CLASSES_SHOWN]
    width = max((len(own.name) for own in shown), default=0)
    for own in shown:
        words = [f"{own.name:<{width}}", own.verdict and f"{own.verdict:<9}"]
        yield "  " + "  ".join(filter(None, [*words, in_words(own.change)]))
    if hidden := len(telling) - len(shown):
        yield f"  … and {hidden:,} more in --json."
    if vague := len(classes) - len(telling):
        yield f"  The labels tell next to nothing of {vague:,} of the {len(classes):,} classes."


def _next_step(result: "Estimate") -> Iterator[str]:
    if result.sheets:
        where = " and ".join(result.sheets)
        yield f"Labels to fill in: {len(result.to_label):,}, in {where}. Then run this again."
    elif result.to_label:
        yield f"Labels missing: {len(result.to_label):,}. Give --out DIR for a sheet of them."
    elif "undecided" in (result.verdict, result.class_verdict):
        unsure = ", or label the unsure inputs" if result.unsure else ""
        yield f"To decide, give a larger --budget{unsure}. The labels so far still count."
