"""A gate's result as a few lines of Markdown, for a pull request."""

import re

from faultfirst.analyses.compare.findings import Comparison
from faultfirst.analyses.estimate.findings import Estimate
from faultfirst.core.remarks import counted
from faultfirst.report import gate_wording as wording

_CLASSES_SHOWN = 10


def comparison_summary(result: Comparison) -> str:
    columns = wording.comparison_columns(result)
    columns["candidate"] = [_code(name).replace("|", r"\|") for name in columns["candidate"]]
    name = result.recommended
    return _paragraphs(
        f"### faultfirst compare: {result.verdict}",
        wording.recommendation(result, None if name is None else _code(name)),
        _table(columns),
        f"{wording.coverage_of(result)} {result.reading}",
        _waiting(result.to_label) or wording.why_labels_cannot_help(result),
        *_warnings(result.warnings),
    )


def estimate_summary(result: Estimate) -> str:
    figures = {"accuracy, in %": [wording.in_words(result.accuracy, ".2f")]}
    if result.change is not None:
        figures["change, in points"] = [wording.in_words(result.change)]
    failed = [own for own in result.classes or () if own.verdict == "fail"]
    worst = sorted(failed, key=lambda own: own.change.high)[:_CLASSES_SHOWN]
    return _paragraphs(
        "### faultfirst estimate" + (f": {result.gate}" if result.gate else ""),
        wording.estimate_verdicts(result),
        wording.meaning_of_class_verdicts(result),
        _table(figures),
        "\n".join(f"- {_code(own.name)} fails: {wording.in_words(own.change)}" for own in worst),
        f"The figures cover these {counted(result.inputs, 'input')}. {result.reading}",
        _waiting(result.to_label),
        *_warnings(result.warnings),
    )


def _table(columns: dict[str, list[str]]) -> str:
    rule = ["---" if heading in wording.TEXT_COLUMNS else "--:" for heading in columns]
    rows = [list(columns), rule, *zip(*columns.values(), strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _waiting(ids: list[str]) -> str:
    return f"Inputs to label next: {len(ids):,}." if ids else ""


def _warnings(warnings: list[str]) -> list[str]:
    return [f"Warning: {_code(warning)}" for warning in warnings]


def _code(text: str) -> str:
    """A user's text in a code span, where it can be no link, tag or mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " * ("`" in text)
    return f"{fence}{pad}{' '.join(text.split())}{pad}{fence}"


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
