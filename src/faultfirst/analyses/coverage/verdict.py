"""The paper's verdict: a model covers its domain to α if its accuracy is at least α."""

from dataclasses import dataclass

from scipy.stats import binomtest

from faultfirst.core.arrays import Ints
from faultfirst.core.task import ONE_CLASS


@dataclass(frozen=True)
class CoverageVerdict:
    covered: bool | None  # None: the evidence allows no verdict
    reason: str
    labelled: int = 0
    accuracy: float | None = None  # on the labelled inputs, whatever their confidence
    interval: tuple[float, float] | None = None  # Wilson, 95%

    @property
    def word(self) -> str:
        return {True: "covered", False: "not covered", None: "no verdict"}[self.covered]


def judge(predicted: Ints, labels: Ints, alpha: float, *, open_holes: int = 0) -> CoverageVerdict:
    """The labelled inputs may be an unfair sample, so the rest must be unable to overturn it."""
    labelled, total = int(ONE_CLASS.is_known(labels).sum()), len(labels)
    if not labelled:
        return CoverageVerdict(None, "no labels were given, and the model cannot vouch for itself")
    right = int(ONE_CLASS.is_right(predicted, labels).sum())
    low, high = binomtest(right, labelled).proportion_ci(method="wilson")

    if (right + total - labelled) / total < alpha:
        covered, reason = False, f"the accuracy is under α = {alpha:g}"
    elif right / total < alpha:
        covered, reason = None, f"{total - labelled:,} of {total:,} inputs still need a label"
    elif open_holes:
        holes = "1 hole needs" if open_holes == 1 else f"{open_holes:,} holes need"
        covered, reason = None, f"{holes} labelled inputs first"
    else:
        covered, reason = True, f"the accuracy is at least α = {alpha:g}"
    if covered is not None and low < alpha < high:
        reason += ", though its 95% interval includes α"
    return CoverageVerdict(covered, reason, labelled, right / labelled, (float(low), float(high)))
