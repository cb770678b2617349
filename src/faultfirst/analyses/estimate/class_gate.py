"""Whether a class lost more than the limit, and more than chance explains.

A healthy compression turns some answers right and some wrong. Among many small classes, one then
loses more than the limit by luck. So a class fails on a sign test of its losses against its gains,
at a level that holds for all classes together.
"""

from typing import Literal, NamedTuple

from scipy.special import betainc

from faultfirst.analyses.sequential.verdicts import Interval, Verdict

ByClass = Literal["beyond-noise", "exact"]

FALSE_ALARMS = 0.05
_ROUNDING = 1e-9


class ClassCounts(NamedTuple):
    net: Interval  # Gains minus losses.
    turns: Interval  # Gains plus losses.
    size: Interval

    @property
    def change(self) -> Interval:
        net, _, size = self
        if net.low == net.high == 0:
            return Interval(0.0, 0.0, 0.0)
        corners = [end / max(n, 1) for end in (net.low, net.high) for n in (size.low, size.high)]
        low, high = max(min(corners), -1.0), min(max(corners), 1.0)
        if net.estimate is None or not size.estimate:
            return Interval(None, low, high)
        return Interval(min(max(net.estimate / size.estimate, low), high), low, high)


def verdict_beyond_noise(counts: ClassCounts, max_drop: float, classes: int) -> Verdict:
    """Decided once the missing labels cannot turn it."""
    net, turns, size = counts
    level = FALSE_ALARMS / classes
    if chance_of_loss(-net.high, turns.high, max_drop * size.high) <= level:
        return "fail"
    least_turns = max(turns.low, -net.low)
    could_fail = chance_of_loss(-net.low, least_turns, max_drop * size.low) <= level
    return "undecided" if could_fail else "pass"


def chance_of_loss(lost: float, turns: float, allowed: float) -> float:
    """Of a net loss of at least `lost` in so many turns, where one of `allowed` is expected."""
    if lost <= allowed + _ROUNDING:
        return 1.0
    losses = (turns + lost) / 2
    return float(betainc(losses, turns - losses + 1, (1 + allowed / turns) / 2))
