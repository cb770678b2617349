"""Which inputs enter a class's Trust Rips complex."""

from dataclasses import dataclass

from faultfirst.core.arrays import Bools, Floats
from faultfirst.core.task import ONE_CLASS


def is_trusted(probabilities: Floats, label: int, alpha: float) -> Bools:
    """The rows predicted as `label` with a confidence of at least `alpha`."""
    confident = probabilities[:, label] >= float(alpha)  # compared in the array's own precision
    confident[confident] = ONE_CLASS.answers(probabilities[confident]) == label
    return confident


@dataclass(frozen=True)
class Sample:
    """Inputs as points, with the model's probabilities, one row each."""

    points: Floats
    probabilities: Floats

    def __len__(self) -> int:
        return len(self.points)
