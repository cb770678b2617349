"""The run in one small table."""

import pandas as pd

from faultfirst.study.tables.queries import group_means
from faultfirst.study.tables.rankers import newcomers
from faultfirst.study.tables.results import ATTACK, NATURAL, NOISE, Results, naming
from faultfirst.study.tables.table import Table, best_in_row


def headline(results: Results) -> Table:
    shown = ["random", "deepgini", "pricod", *newcomers(results)]
    comparison = results.compare((*NATURAL, *NOISE, *ATTACK), ["deepgini"], beside=shown)
    rankers = [name for name in shown if name in comparison.rankers]
    rows = comparison.rows
    is_natural = rows["kind"].isin(NATURAL)
    rows = pd.concat([rows[is_natural], rows[~is_natural].assign(dataset="all")])
    values = group_means(rows, ["kind", "dataset"], ["accuracy", *rankers, "best_apfd"])
    datasets = comparison.rows["dataset"][comparison.rows["role"] == "held_out"].unique()
    held_out = [results.dataset_title(name) for name in datasets if results.ours in rankers]
    return Table(
        title="Mean APFD",
        values=values,
        subjects=comparison.rows,
        notes=[*naming("Held out while our ranker was developed", held_out), *comparison.notes],
        best=best_in_row(values, rankers),
        unprinted=("subjects", "accuracy", "random", "best_apfd"),
        row_titles={
            (kind, "all"): _covered(results, group)
            for kind, group in comparison.rows[~is_natural].groupby("kind")
        },
    )


def _covered(results: Results, subjects: pd.DataFrame) -> str:
    datasets = ", ".join(map(results.dataset_title, subjects["dataset"].unique()))
    perturbations = subjects["perturbation"].unique()
    return f"{datasets} ({perturbations[0]})" if len(perturbations) == 1 else datasets
