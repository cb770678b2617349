"""What a user asks of the candidates."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from faultfirst.core.errors import FaultfirstError, suggestion

Scope = Literal["inputs", "population"]
Preference = Literal["smallest", "fastest"]


@dataclass(frozen=True, kw_only=True)
class Rules:
    max_drop: float
    scope: Scope = "inputs"
    prefer: Preference = "smallest"
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise FaultfirstError(f"The seed is {self.seed!r}. Give a whole number, 0 or more.")
        choices = (("scope", self.scope, Scope), ("preference", self.prefer, Preference))
        for what, given, known in choices:
            if given not in get_args(known):
                advice = suggestion(given, get_args(known))
                raise FaultfirstError(f"There is no {what} '{given}'. {advice}")
