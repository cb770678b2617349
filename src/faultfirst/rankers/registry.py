"""Finds a ranker by name: every module of this package that defines `score` is one."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from faultfirst.errors import FaultfirstError, suggestion

if TYPE_CHECKING:
    from faultfirst.rankers.evidence import Ranker

# The paper lists these as baselines of their own, but they give the same order.
ALIASES = {"margin": "pcs", "lc": "vanillasm"}


def ranker_names() -> list[str]:
    modules = [
        path.stem
        for path in Path(__file__).parent.glob("*.py")
        if re.search(r"^def score\(", path.read_text(encoding="utf-8"), re.MULTILINE)
    ]
    return sorted([*modules, *ALIASES])


def find_ranker(name: str) -> "Ranker":
    if name not in ranker_names():
        raise FaultfirstError(f"There is no ranker '{name}'. {suggestion(name, ranker_names())}")
    return import_module(f"faultfirst.rankers.{ALIASES.get(name, name)}").score
