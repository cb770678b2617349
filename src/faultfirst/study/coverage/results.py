"""The coverage jobs' records, as tidy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

CLASSES = (0, 1)
METHODS = {
    "before": "Before",
    "paper": "Paper's generator",
    "ours": "Our filling",
    "random": "Random points",
}
CHOICES = {
    "holes": "Holes",
    "random": "Random",
    "same_confidence": "Random, as confident",
    "ranker": "Ranker",
}

Record = Mapping[str, Any]


@dataclass(frozen=True)
class CoverageResults:
    scale: str
    settings: Record
    seeds: Sequence[Record]
    subjects: Sequence[Record]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each seed, α, class and method."""
        return pd.DataFrame(
            {"seed": seed["seed"], **self._statistics(run)}
            for seed in self.seeds
            for run in seed["runs"]
        )

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return _flattened(self.seeds, "verdicts", ("seed", "test_accuracy"))

    @cached_property
    def changes(self) -> pd.DataFrame:
        """One row for each subject, α and class."""
        changes = _flattened(self.subjects, "changes", ("subject",))
        return changes.drop(columns="largest_opened", errors="ignore")

    @cached_property
    def choices(self) -> pd.DataFrame:
        """One row for each subject, α and way to choose inputs."""
        return _flattened(self.subjects, "choices", ("subject", "dataset", "network", "accuracy"))

    @property
    def moons_scope(self) -> str:
        seeds = "1 seed" if len(self.seeds) == 1 else f"{len(self.seeds)} seeds"
        points = len(self.seeds[0]["points"])
        return f"Scale: {self.scale}. Data: {points} generated points of two moons, {seeds}."

    @property
    def subjects_scope(self) -> str:
        if not self.subjects:
            return f"Scale: {self.scale}. No natural subject was selected."
        data, runtimes = (
            "; ".join(dict.fromkeys(subject[name] for subject in self.subjects))
            for name in ("data", "runtime")
        )
        return (
            f"Scale: {self.scale}. Data: {data}. Runtime: {runtimes}. Points: the pretrained part "
            f"of the embedding “{self.settings['embedding']}”, at unit length."
        )

    def _statistics(self, run: Record) -> dict[str, Any]:
        persistence = pd.Series(np.diff(np.reshape(run["diagram"], (-1, 2)))[:, 0])
        return {
            **{name: run[name] for name in ("alpha", "class", "method")},
            "holes": len(persistence),
            "large": int((persistence >= self.settings["beta"]).sum()),
            "max": persistence.max(),
            "mean": persistence.mean(),
            "first_quartile": persistence.quantile(0.25),
            "median": persistence.median(),
            "third_quartile": persistence.quantile(0.75),
            "added": len(run["added"]),
            "rounds": run["rounds"],
            "stop": run["stop"],
        }


def _flattened(records: Sequence[Record], key: str, beside: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {**{name: record[name] for name in beside}, **row}
        for record in records
        for row in record[key]
    )
