"""The words and cells that a gate's terminal output, summary and page share."""

from jinja2.filters import do_filesizeformat

from faultfirst.analyses.compare.findings import Comparison, Standing
from faultfirst.analyses.estimate.findings import Estimate
from faultfirst.analyses.sequential.verdicts import Interval
from faultfirst.core.remarks import counted, quoted

ABSENT = "-"
_LABELS_SHOWN = 3
TEXT_COLUMNS = ("candidate", "verdict")


def in_words(interval: Interval, form: str = "+.2f", kind: str = "95% interval ") -> str:
    low, high = (format(100 * end, form) for end in (interval.low, interval.high))
    if interval.low == interval.high:
        return f"{low} exactly"
    if interval.estimate is None:
        return f"between {low} and {high}"
    return f"{format(100 * interval.estimate, form)} ({kind}{low} to {high})"


def in_preferred_order(result: Comparison) -> list[Standing]:
    def cost(own: Standing) -> float:
        return (own.size if result.prefer == "smallest" else own.latency) or float("inf")

    return sorted(result.candidates, key=cost)


def comparison_columns(result: Comparison) -> dict[str, list[str]]:
    """Those that are known of any candidate, by heading."""
    rows = [
        {
            "candidate": own.name,
            "size": size_in_words(own.size),
            "latency": latency_in_words(own.latency),
            "flipped": f"{own.flipped:.2%}",
            "KL": ABSENT if own.divergence is None else f"{own.divergence:#.3g}",
            "change, in points": in_words(own.change, kind=""),
            "verdict": own.verdict,
            "more labels": f"about {own.labels_needed:,}" if own.labels_needed else ABSENT,
        }
        for own in in_preferred_order(result)
    ]
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return {x: cells for x, cells in columns.items() if set(cells) != {ABSENT} or x in TEXT_COLUMNS}


def changed_labels(result: Comparison) -> dict[str, str]:
    """By candidate, the labels that it most often gives otherwise than the original."""
    return {
        own.name: ", ".join(
            f"{quoted(x.label)} ({x.dropped:,} dropped, {x.added:,} added)"
            for x in own.by_label[:_LABELS_SHOWN]
        )
        for own in in_preferred_order(result)
        if own.by_label
    }


def size_in_words(size: int | None) -> str:
    return ABSENT if size is None else do_filesizeformat(size)


def latency_in_words(seconds: float | None) -> str:
    return ABSENT if seconds is None else f"{1000 * seconds:,.{2 + (seconds < 1e-4)}f} ms"


def recommendation(result: Comparison, name: str | None) -> str:
    """`name` is the recommended candidate's, as it is to be shown."""
    limit = f"a drop of at most {100 * result.max_drop:g}%"
    if name is None:
        word = "passes" if result.verdict == "fail" else "has passed yet"
        return f"No candidate {word} for {limit}."
    best = next(own for own in result.candidates if own.name == result.recommended)
    if list(result.verdicts.values()).count("pass") == 1:
        why = "It passes"
    elif (best.size if result.prefer == "smallest" else best.latency) is None:
        why = "It has the best lower bound of those that pass"
    else:
        why = f"It is the {result.prefer} that passes"
    outlook = ""
    if not result.is_settled:
        outlook = " An undecided candidate may yet take its place."
    elif result.to_label:
        outlook = " That is settled: more labels would only decide the others."
    return f"Recommended: {name}. {why} for {limit}.{outlook}"


def coverage_of(result: Comparison) -> str:
    covered = f"these {counted(result.inputs, 'input')}"
    if result.scope == "population":
        covered = f"the population from which {covered} were drawn"
    unsure = f", and {result.unsure:,} unsure" if result.unsure else ""
    return (
        f"The verdicts cover {covered}, with {counted(result.labelled, 'label')}{unsure}. Each is "
        "wrong at most 5% of the time, whenever you stop."
    )


def why_labels_cannot_help(result: Comparison) -> str | None:
    if result.to_label or "undecided" not in result.verdicts.values():
        return None
    if result.scope == "inputs":
        return "Only a label for the unsure inputs can decide the rest."
    return "No further label can decide the rest. Give more inputs, or --scope inputs."


def meaning_of_class_verdicts(result: Estimate) -> str | None:
    if result.class_verdict is None or result.by_class == "exact":
        return None
    return "A class fails only for a drop that chance does not explain, so a small one seldom can."


def estimate_verdicts(result: Estimate) -> str | None:
    if result.max_drop is None:
        return None
    by_class = f" overall, {result.class_verdict} by class" if result.class_verdict else ""
    return f"For a drop of at most {100 * result.max_drop:g}%: {result.verdict}{by_class}."
