"""An analysis in plain words: one verdict, and what to do next."""

from faultfirst.analyses.coverage.analysis import Analysis
from faultfirst.core.remarks import counted


def summary_of(analysis: Analysis) -> str:
    return " ".join([verdict(analysis), finding(analysis), *next_steps(analysis)])


def verdict(analysis: Analysis) -> str:
    found, bar = analysis.verdict, f"{100 * analysis.settings.alpha:g}%"
    if found.interval is None:
        return "No verdict yet: the test inputs have no labels."
    low, high = found.interval
    accuracy = (
        f"right on {found.accuracy:.1%} of {counted(found.labelled, 'labelled input')} "
        f"(95% interval {low:.1%} to {high:.1%})"
    )
    doubt = " That is too close to be sure of." * (low < analysis.settings.alpha < high)
    if found.covered is None:
        lacking = "has holes" if analysis.open_holes else "lacks too many labels"
        return f"No verdict yet: the test set {lacking}. So far the model is {accuracy}."
    if found.covered:
        return f"Covered: the model is {accuracy}, and {bar} is needed.{doubt}"
    return f"Not covered: the model is only {accuracy}, and {bar} is needed.{doubt}"


def finding(analysis: Analysis) -> str:
    count = len(analysis.open_holes)
    holes = "The test set has no hole that matters."
    if count:
        holes = f"The test set has {counted(count, 'hole')} worth filling."
    if not (empty := sum(not one.trusted.any() for one in analysis.classes)):
        return holes
    return f"{holes} In {empty:,} of {len(analysis.classes):,} classes the model trusts no input."


def next_steps(analysis: Analysis) -> list[str]:
    found, steps = analysis.verdict, []
    if found.covered:
        return ["Nothing needs doing.", *_optional(analysis)]
    if found.covered is False:
        return [
            "Improve the model: more test inputs would not mend this.",
            "To see what it gets wrong, use faultfirst rank.",
            *_optional(analysis),
        ]
    if analysis.open_holes:
        steps.append(_filling(analysis))
    if found.labelled < analysis.inputs:
        steps.append(
            f"Label the {counted(analysis.inputs - found.labelled, 'test input')} without a label."
        )
    steps.append("Run coverage again, with all labels as --labels.")
    return steps if analysis.open_holes else [*steps, *_optional(analysis)]


def _filling(analysis: Analysis) -> str:
    proposals = analysis.proposals
    if proposals and proposals[0].pick:
        return (
            f"Label the {counted(len(proposals), 'input')} in chosen.csv, and add them to the test "
            "set."
        )
    like = f"near the {counted(len(proposals), 'point')} in proposals.csv"
    return (
        f"Collect and label inputs {like if proposals else 'like those around each hole'}. If you "
        "have unlabelled inputs, give them with --pool, and chosen.csv will list which to label."
    )


def _optional(analysis: Analysis) -> list[str]:
    if not (proposals := analysis.proposals):
        return []
    listed = f"proposals.csv lists {counted(len(proposals), 'point')}"
    if proposals[0].pick:
        listed = f"chosen.csv lists {counted(len(proposals), 'input')} of the pool"
    return [f"If you want a more varied test set, {listed} to add."]
