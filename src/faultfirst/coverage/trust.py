"""Which inputs enter a class's Trust Rips complex."""

from dataclasses import dataclass

from faultfirst.arrays import Bools, Floats


def is_trusted(probabilities: Floats, label: int, alpha: float) -> Bools:
    """The rows predicted as `label` with a confidence of at least `alpha`."""
    confident = probabilities[:, label] >= float(alpha)  # compared in the array's own precision
    confident[confident] = probabilities[confident].argmax(axis=1) == label
    return confident


@dataclass(frozen=True)
class Sample:
    """Inputs as points, with the model's probabilities, one row each."""

    points: Floats
    probabilities: Floats

    def __len__(self) -> int:
        return len(self.points)
