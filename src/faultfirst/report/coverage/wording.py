"""An analysis in a few sentences."""

from faultfirst.analyses.coverage.analysis import Analysis
from faultfirst.analyses.coverage.verdict import CoverageVerdict
from faultfirst.core.remarks import counted


def summary_of(analysis: Analysis) -> str:
    return " ".join([finding(analysis), remedy(analysis), verdict_in_words(analysis.verdict)])


def finding(analysis: Analysis) -> str:
    empty = sum(not one.trusted.any() for one in analysis.classes)
    if not empty:
        return _large_holes(analysis)
    classes = f"{empty:,} of {len(analysis.classes):,} classes"
    return f"{_large_holes(analysis)} In {classes} the model trusts no input at all."


def _large_holes(analysis: Analysis) -> str:
    beta = analysis.settings.beta
    large = [hole for hole in analysis.holes if hole.persistence >= beta]
    if not large:
        return f"No hole has a persistence of {beta:g} or more."
    real = sum(hole.significant for hole in large)
    return (
        f"{counted(len(large), 'hole')} {'has' if len(large) == 1 else 'have'} a persistence of "
        f"{beta:g} or more, and {real or 'none'} {'stand' if real > 1 else 'stands'} out from "
        "sampling noise."
    )


def remedy(analysis: Analysis) -> str:
    proposals = analysis.proposals
    if not proposals:
        return "Nothing is proposed."
    verb = "is" if len(proposals) == 1 else "are"
    if proposals[0].pick:
        return f"{counted(len(proposals), 'input')} of the pool {verb} proposed for labelling."
    return f"{counted(len(proposals), 'new point')} {verb} proposed."


def verdict_in_words(verdict: CoverageVerdict) -> str:
    sentence = f"{verdict.word.capitalize()}: {verdict.reason}."
    if verdict.interval is None:
        return sentence
    low, high = verdict.interval
    return (
        f"{sentence} The accuracy on {counted(verdict.labelled, 'labelled input')} is "
        f"{verdict.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})."
    )
