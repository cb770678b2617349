"""The tidy tables of which every table and figure of the study is a query."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from faultfirst.core.arrays import Array, Bools, Ints
from faultfirst.core.metrics import apfd, pfd
from faultfirst.files.storage import read_array, read_json
from faultfirst.rankers.evidence import order_by
from faultfirst.rankers.pricod.deviation import deviation_column
from faultfirst.study.scoring.bootstrap import apfd_gap_interval
from faultfirst.study.scoring.outcome import SUMMARY_COLUMNS, Outcome
from faultfirst.study.tables.results import NATURAL, TIDY_COLUMNS

Rows = Iterator[dict[str, Any]]

_OUR_RANKER = "second_opinion"
_DISTANCES = ("EUCL", "MHD", "CHD", "SSD", "WAS")
_SAMPLES = 6


def tidy_tables(outcomes: Sequence[Outcome]) -> dict[str, pd.DataFrame]:
    natural = [outcome for outcome in outcomes if outcome.description["kind"] in NATURAL]
    recipes = {
        "scores": (_scores, outcomes),
        "timings": (_timings, outcomes),
        "curves": (_curves, natural),
        "deviation_deciles": (_deciles, natural),
        "importance": (_importance, natural),
    }
    tables = {"subjects": pd.DataFrame([o.summary() for o in outcomes], columns=SUMMARY_COLUMNS)}
    for name, (rows_of, chosen) in recipes.items():
        rows = [{**outcome.key, **row} for outcome in chosen for row in rows_of(outcome)]
        tables[name] = pd.DataFrame(rows, columns=TIDY_COLUMNS[name])
    return tables


def sample_images(outcomes: Sequence[Outcome]) -> dict[str, Array]:
    """A dataset's first few changed rows, before and after each perturbation."""
    samples = {}
    for outcome in outcomes:
        files, description = outcome.files, outcome.description
        if "inputs" in files:
            rows = read_array(files["changed_rows"])[:_SAMPLES]
            samples[f"{description['dataset']}/natural"] = read_array(files["inputs"])[rows]
            name = f"{description['dataset']}/{description['perturbation']}"
            samples[name] = read_array(files["changed_inputs"])[:_SAMPLES]
    return samples


def _scores(outcome: Outcome) -> Rows:
    is_fault, runs = outcome.is_fault, outcome.runs
    deepgini = next((order for run, order in runs if run["ranker"] == "deepgini"), None)
    parts = {
        "apfd_unique": ~read_array(outcome.files["duplicates"]),
        "apfd_official_test": read_array(outcome.files["official_test"]),
    }
    for run, order in runs:
        ranked = is_fault[order]
        values = {"apfd": apfd(ranked)}
        if run["labels"] == "all":
            values |= {f"pfd{percent}": pfd(ranked, percent) for percent in range(10, 100, 10)}
            values |= _apfd_of_parts(ranked, order, parts)
        if "training_faults" in run:
            values["training_faults"] = run["training_faults"]
        is_natural = outcome.description["kind"] in NATURAL
        if run["ranker"] == _OUR_RANKER and is_natural and deepgini is not None:
            interval = apfd_gap_interval(is_fault, order, deepgini)
            values["gini_gap_low"], values["gini_gap_high"] = interval
        for metric, value in values.items():
            yield {**run, "metric": metric, "value": value}


def _apfd_of_parts(ranked: Bools, order: Ints, parts: dict[str, Bools]) -> dict[str, float]:
    return {name: apfd(ranked[kept[order]]) for name, kept in parts.items() if kept.any()}


def _timings(outcome: Outcome) -> Rows:
    for run, _ in outcome.runs:
        for stage, seconds in run["seconds"].items():
            yield {**run, "stage": stage, "seconds": seconds}


def _curves(outcome: Outcome) -> Rows:
    for run, order in outcome.runs:
        if run["labels"] == "all":
            ranked = outcome.is_fault[order]
            for percent in range(0, 101, 2):
                yield {"ranker": run["ranker"], "percent": percent, "pfd": pfd(ranked, percent)}


def _deciles(outcome: Outcome) -> Rows:
    features = outcome.ranked_rows_of(outcome.files["deviation"])
    for distance in _DISTANCES:
        ranked = outcome.is_fault[order_by(deviation_column(features, distance), seed=0)]
        for decile, group in enumerate(np.array_split(ranked, 10), 1):
            yield {"metric": distance, "decile": decile, "faults": group.sum()}


def _importance(outcome: Outcome) -> Rows:
    if "importance" in outcome.files:
        yield from read_json(outcome.files["importance"])["importance"]
