"""The tidy result files of one run, and the scores on which rankers can be compared."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from faultfirst.core.arrays import Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.io.storage import read_json

FORMAT_VERSION = 1

NATURAL = ("natural", "own")
NOISE = ("noise",)
ATTACK = ("attack",)
LADDER = ("ladder",)
DEPLOYED = ("deployed",)

# The jackknife leaves out every twentieth ranked row, starting from each of the first twenty.
REPLICATES = [f"without{group}" for group in range(20)]
TIDY_COLUMNS = {
    "scores": ["subject", "ranker", "repeat", "labels", "draw", "metric", "value"],
    "timings": ["subject", "ranker", "repeat", "labels", "draw", "stage", "seconds"],
    "curves": ["subject", "ranker", "repeat", "percent", "pfd"],
    "deviation_deciles": ["subject", "repeat", "metric", "decile", "faults"],
    "importance": ["subject", "repeat", "feature", "group", "cover"],
    "jackknife": ["subject", "ranker", "repeat", "metric", *REPLICATES],
}
_TEXT_COLUMNS = {
    *("subject", "dataset", "network", "format", "perturbation", "kind", "role", "runtime"),
    *("ranker", "labels", "metric", "stage", "feature", "group"),
}
_HINDSIGHT = {"best_rule": "Best one-line rule", "best_possible": "Best possible"}
_OURS = {"panel", "second_opinion"}
_MOST_NAMES = 12  # in one sentence of a caption


@dataclass(frozen=True)
class Comparison:
    """One row a subject, with its facts and then one column for each of `rankers`."""

    rows: pd.DataFrame
    rankers: list[str]
    notes: list[str]  # which subjects lack a score, and what became of them
    metric: str
    labels: str
    results: "Results"  # on just the training seeds that these rankers share
    whole: "Results"


class Results:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.provenance: dict[str, Any] = read_json(self._file("provenance.json"))
        if (version := self.provenance.get("format_version")) != FORMAT_VERSION:
            raise FaultfirstError(
                f"{self.folder / 'provenance.json'} has format version {version}, and this "
                f"faultfirst reads version {FORMAT_VERSION}. Run the study's score step again."
            )
        self._repeats = self._read("subjects")
        self.scores = self._read("scores")
        jackknife = self._read_if_kept("jackknife")
        keys = jackknife[["subject", "repeat", "ranker", "metric"]].itertuples(False, None)
        self._replicates = dict(zip(keys, jackknife[REPLICATES].to_numpy(), strict=True))
        self.timings = self._read_if_kept("timings")
        self.curves = self._read_if_kept("curves")
        self.deciles = self._read_if_kept("deviation_deciles")
        self.importance = self._read_if_kept("importance")
        # A set that was stored before the panel has the ranker that the tool shipped then.
        rankers = set(self.scores["ranker"])
        self.ours = "second_opinion" if {"second_opinion"} == rankers & _OURS else "panel"
        self._keep(lambda table: slice(None))
        apfds = self.by_repeat("apfd").dropna(how="all")
        is_copy = apfds.reset_index("subject").duplicated().to_numpy()
        self.copies = list(apfds.index[is_copy].unique("subject"))
        self._keep(lambda table: ~_runs_in(table).isin(apfds.index[is_copy]))

    def where(self, is_kept: Callable[[pd.DataFrame], Any]) -> Self:
        """With just some rows of each tidy table."""
        view = copy(self)
        view._keep(is_kept)
        return view

    def on_seeds_with(self, is_wanted: pd.Series) -> "Results":
        """Of the subjects that have some of these scores, just the seeds that do."""
        wanted = _runs_in(self.scores[is_wanted])
        runs = _runs_in(self._repeats)
        return self._without(tuple(runs[runs.isin(wanted.unique(0), 0) & ~runs.isin(wanted)]))

    def of_question(self, question: str) -> Self:
        """With the rankers that the question's own target runs."""
        entries = self.provenance["config"].get("rankers", {})
        others = [x for x in entries if question not in entries[x].get("questions", [question])]
        return self.where(lambda x: ~x["ranker"].isin(others) if "ranker" in x else slice(None))

    def replicates(self, ranker: str, metric: str, runs: pd.Index) -> Floats | None:
        """The jackknife of each subject and seed in `runs`, unless one has none."""
        found = [self._replicates.get((*run, ranker, metric)) for run in runs]
        return None if any(x is None or np.isnan(x).any() for x in found) else np.array(found)

    def uses_labels(self, ranker: str) -> bool:
        return "labels" in self.provenance["config"]["rankers"].get(ranker, {}).get("uses", ())

    def _keep(self, is_kept: Callable[[pd.DataFrame], Any]) -> None:
        for name in "_repeats scores timings curves deciles importance".split():
            setattr(self, name, (table := getattr(self, name)).loc[is_kept(table)])
        vars(self).pop("subjects", None)
        self.by_repeat, self.by_subject = cache(self._by_repeat), cache(self._by_subject)
        self._without, self._compared = cache(self._without_runs), cache(self._compare)

    def _without_runs(self, runs: tuple[tuple[str, float], ...]) -> Self:
        return self.where(lambda table: ~_runs_in(table).isin(runs)) if runs else self

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """One row a subject; its numbers are means over the training repeats."""
        columns = self._repeats.columns.drop(["subject", "repeat"])
        summaries = {name: "first" if name in _TEXT_COLUMNS else "mean" for name in columns}
        groups = self._repeats.groupby("subject", sort=False)
        return groups.agg(summaries).assign(seeds=groups.size()).reset_index()

    def of_kind(self, kinds: Sequence[str]) -> pd.DataFrame:
        return self.subjects[self.subjects["kind"].isin(kinds)]

    def compare(
        self,
        kinds: Sequence[str],
        rankers: Sequence[str],
        *,
        beside: Sequence[str] = (),
        metric: str = "apfd",
        labels: str = "all",
        partial: bool = False,
    ) -> Comparison:
        """The subjects that all `rankers` scored. The rankers `beside` them may have gaps.

        A ranker that scored no subject of these kinds is dropped. `partial` says that the
        rankers are meant to run on only some subjects, so that the others need no naming.
        A subject counts with those of its training seeds on which all of its rankers ran.
        """
        return self._compared(tuple(kinds), tuple(rankers), tuple(beside), metric, labels, partial)

    def _on_shared_seeds(self, rankers: Sequence[str], metric: str) -> "Results":
        scores = self.by_repeat(metric)
        is_scored = scores.notna().to_numpy()[:, scores.columns.isin(rankers)]
        subjects, _ = pd.factorize(scores.index.get_level_values("subject"))
        is_sibling = subjects[:, None] == subjects
        is_shared = (is_scored == is_sibling @ is_scored).all(axis=1)
        return self._without(tuple(scores.index[~is_shared & (is_sibling @ is_shared)]))

    def _compare(
        self,
        kinds: Sequence[str],
        rankers: Sequence[str],
        beside: Sequence[str],
        metric: str,
        labels: str,
        partial: bool,
    ) -> Comparison:
        view = self._on_shared_seeds([*rankers, *beside], metric)
        subjects = view.of_kind(kinds)
        scores = (
            view.by_subject(metric, labels).reindex(subjects["subject"]).dropna(axis=1, how="all")
        )
        needed = [name for name in rankers if name in scores]
        shown = needed + [
            name for name in dict.fromkeys(beside) if name in scores and name not in needed
        ]
        rows = subjects.assign(**{name: scores[name].to_numpy() for name in shown})
        has_faults = rows["faults"] > 0
        complete = has_faults & rows[needed].notna().all(axis=1) & bool(needed)
        notes = naming("Left out, having no fault to find", rows["subject"][~has_faults])
        if needed and not partial:
            notes += naming("Left out for lack of a score", rows["subject"][has_faults & ~complete])
        rows = rows[complete]
        for name in shown[len(needed) :]:
            notes += _gaps(self.ranker_title(name), rows, rows[name].isna())
        return Comparison(rows, shown, notes, metric, labels, view, self)

    def ranker_title(self, name: str) -> str:
        return self.provenance["rankers"].get(name, _HINDSIGHT.get(name, name))

    def dataset_title(self, name: str) -> str:
        return self.provenance["datasets"].get(name, {}).get("title", name)

    def _by_repeat(self, metric: str, labels: str = "all") -> pd.DataFrame:
        """(subject, repeat) × ranker, as means over the label draws."""
        chosen = self.scores[(self.scores["metric"] == metric) & (self.scores["labels"] == labels)]
        wide = chosen.groupby(["subject", "repeat", "ranker"])["value"].mean().unstack()
        every_repeat = _runs_in(self._repeats)
        return wide.reindex(every_repeat).rename_axis(columns=None)

    def _by_subject(self, metric: str, labels: str = "all") -> pd.DataFrame:
        wide = self.by_repeat(metric, labels)
        return strict_mean(wide.reset_index(), ["subject"], list(wide.columns))

    def _file(self, name: str) -> Path:
        if not (path := self.folder / name).is_file():
            raise FaultfirstError(f"{path} does not exist. Give a results folder of the study.")
        return path

    def _read_if_kept(self, stem: str) -> pd.DataFrame:
        """A published run may keep its scores alone. Tables of the rest then have no data."""
        if (self.folder / f"{stem}.csv").is_file():
            return self._read(stem)
        return _typed(pd.DataFrame(columns=TIDY_COLUMNS[stem], dtype=str))

    def _read(self, stem: str) -> pd.DataFrame:
        # Only an empty cell is missing: a subject may be called "NA" or "null".
        table = pd.read_csv(
            self._file(f"{stem}.csv"),
            dtype=dict.fromkeys(_TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=[""],
        )
        return _typed(table)


def trial_metric(given: str, target: str) -> str:
    """The name of a deployed subject's APFD, by what the ranker was given and what it sought."""
    return f"apfd{'' if target == 'faults' else f'_{target}'}_given_{given}"


def jackknife_metric(metric: str, labels: str) -> str:
    return metric if labels == "all" else f"{metric}_with_{labels}_labels"


def _runs_in(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[["subject", "repeat"]])


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype({name: float for name in table if name not in _TEXT_COLUMNS})


def strict_mean(rows: pd.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """Each group's means. A gap in a group leaves its mean blank, so it is never averaged away."""
    groups = rows.groupby(list(by), sort=False)[list(columns)]
    return groups.mean().where(groups.count().eq(groups.size(), axis=0))


def _gaps(title: str, rows: pd.DataFrame, is_unscored: pd.Series) -> list[str]:
    """A kind of subject that a ranker has no score for is named as a whole."""
    is_scored_kind = rows["kind"].isin(rows["kind"][~is_unscored])
    kinds = " or ".join(rows["kind"][~is_scored_kind].unique())
    lead = f"A mean of {title} is blank where it would skip a subject"
    notes = [f"{title} has no score on any {kinds} subject."] if kinds else []
    return notes + naming(lead, rows["subject"][is_unscored & is_scored_kind])


def naming(lead: str, names: Sequence[str] | pd.Series) -> list[str]:
    """One sentence that lists `names`, or none if there are none."""
    listed = list(names)
    rest = f", and {len(listed) - _MOST_NAMES} more" if len(listed) > _MOST_NAMES else ""
    return [f"{lead}: {', '.join(listed[:_MOST_NAMES])}{rest}."] if listed else []
