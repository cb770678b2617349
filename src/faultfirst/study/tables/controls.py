"""Questions that the paper does not ask: who has the same labels, other faults, any two rankers."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from faultfirst.study.tables.contrasts import CONTRAST_NOTE, lead
from faultfirst.study.tables.rankers import newcomers
from faultfirst.study.tables.results import ATTACK, NATURAL, NOISE, Results
from faultfirst.study.tables.statistics import holm, vargha_delaney, wilcoxon
from faultfirst.study.tables.table import Table, best_in_row, from_records

KINDS = (NATURAL, NOISE, ATTACK)
_ACROSS = ("across_low", "across_high")


def same_labels(results: Results) -> Table:
    rankers, records, subjects, notes = ["deepgini", "pricod", "logistic"], [], [], []
    for kinds in KINDS:
        comparison = results.compare(kinds, rankers)
        if comparison.rankers != rankers or comparison.rows.empty:
            continue
        groups = list(comparison.rows.groupby("dataset", sort=False))
        for dataset, rows in groups + [("all", comparison.rows)] * (len(groups) > 1):
            contrast = lead(replace(comparison, rows=rows), "pricod", "logistic")
            means = rows[["accuracy", *rankers]].mean()
            key = {"kind": kinds[0], "dataset": dataset, "subjects": len(rows)}
            records.append({**key, **means, **contrast.columns()})
        subjects.append(comparison.rows)
        notes += comparison.notes
    values = from_records(records, ["kind", "dataset"])
    note = (
        "The logistic regression gets PriCod's labels, and of the features only the log of the "
        "compressed model's probabilities. The difference is PriCod's APFD minus its own."
    )
    return Table(
        title="PriCod against a logistic regression with the same labels",
        values=values,
        subjects=pd.concat([results.subjects[:0], *subjects]),
        notes=[note, CONTRAST_NOTE, *notes],
        best=best_in_row(values, rankers),
        unprinted=("subjects", "accuracy", "deepgini", *_ACROSS),
    )


def fresh_labels(results: Results) -> Table:
    view = results.on_seeds_with(results.scores["metric"] == "apfd_fresh_labels")
    fresh = view.by_subject("apfd_fresh_labels")
    shown = [name for name in view.scores["ranker"].unique() if name in fresh]
    comparison = view.compare(NATURAL, ["deepgini"], beside=shown, metric="apfd_second_half")
    rows, fresh = comparison.rows, comparison.results.by_subject("apfd_fresh_labels")
    records = []
    for name in comparison.rankers if shown and len(rows) else []:
        usual = rows[name].set_axis(rows["subject"])
        anew = fresh[name].reindex(usual.index) if name in shown else usual
        changes = (anew - usual).groupby(rows["dataset"].to_numpy(), sort=False).mean(skipna=False)
        means = {"with_training_labels": usual, "with_fresh_labels": anew}
        records.append(
            {"ranker": name}
            | {column: scores.mean(skipna=False) for column, scores in means.items()}
            | {f"change_{dataset}": change for dataset, change in changes.items() if name in shown}
        )
    note = (
        "A network is right more often on the rows that it was trained on, and those are the ones "
        "from which a ranker usually learns. Here it learns from the first half of the ranked rows "
        "instead, about a fifth as many labels. Both APFDs are on the second half, and the last "
        "columns have their difference by dataset."
    )
    return Table(
        title="APFD with labels of rows that the network never saw",
        values=from_records(records, ["ranker"]),
        subjects=rows,
        notes=[note, *comparison.notes],
        headings={f"change_{x}": results.dataset_title(x) for x in rows["dataset"].unique()},
        ranker_unit="difference",
    )


def fault_kinds(results: Results) -> Table:
    metrics = ["apfd", "apfd_regressions", "pairs1", "pairs5", "pairs10"]
    shown = ["random", "deepgini", "ats", "pricod", *newcomers(results)]
    comparisons = [results.compare(kinds, ["deepgini"], beside=shown) for kinds in KINDS]
    records = []
    for kinds, comparison in zip(KINDS, comparisons, strict=True):
        rows = comparison.rows
        if rows.empty or "regressions" not in rows:
            continue
        wanted = {"index": rows["subject"], "columns": comparison.rankers}
        scores = {x: comparison.results.by_subject(x).reindex(**wanted) for x in metrics}
        has_some = scores["apfd_regressions"].notna().any(axis=1)
        scores["apfd_regressions"] = scores["apfd_regressions"][has_some]
        means = pd.DataFrame({x: table.mean(skipna=False) for x, table in scores.items()})
        facts = rows[["faults", "regressions", "fault_pairs"]].mean()
        records += [{"kind": kinds[0], "ranker": x, **means.loc[x], **facts} for x in means.index]
    note = (
        "A regression is a fault on an input that the original model gets right; a subject without "
        "one is left out of that mean. No ranker here aims at them, as `rank --target regressions` "
        "does. A pair is a true class with a wrong answer, and counts once however often it occurs."
    )
    return Table(
        title="Faults that compression caused, and distinct faults found early",
        values=from_records(records, ["kind", "ranker"]),
        subjects=pd.concat(comparison.rows for comparison in comparisons),
        notes=[note, *(note for comparison in comparisons for note in comparison.notes)],
        unprinted=("faults", "regressions", "fault_pairs"),
    )


def comparisons(results: Results) -> Table:
    families = [
        from_records([*_against(results, kinds, rival)], ["kind", "rival", "ranker"])
        for kinds in KINDS
        for rival in ("deepgini", "pricod")
    ]
    corrected = [x.assign(p_holm=holm(x["p_holm"])) for x in families if len(x)]
    note = (
        "A ranker's APFD minus its rival's. Wilcoxon's signed-rank test takes one pair a subject, "
        "as if subjects were independent, and Holm's correction covers the rankers that meet one "
        "rival on one kind of input. A12 is Vargha and Delaney's effect size: 0.5 is none."
    )
    return Table(
        title="Every ranker against DeepGini and against PriCod",
        values=pd.concat(corrected or families[:1]),
        subjects=results.of_kind([kind for kinds in KINDS for kind in kinds]),
        notes=[note, CONTRAST_NOTE],
        unprinted=("subjects", "low", "high", *_ACROSS),
    )


def _against(results: Results, kinds: tuple[str, ...], rival: str) -> Iterator[dict[str, object]]:
    for name in results.scores["ranker"].unique():
        comparison = results.compare(kinds, [name, rival], partial=True)
        if name == rival or len(comparison.rankers) < 2 or (rows := comparison.rows).empty:
            continue
        yield {
            **{"kind": kinds[0], "rival": rival, "ranker": name, "subjects": len(rows)},
            "wins": (rows[name] > rows[rival]).sum(),
            **lead(comparison, name, rival).columns(),
            "p_holm": wilcoxon(rows[name] - rows[rival]),
            "a12": vargha_delaney(rows[name], rows[rival]),
        }
