"""The three shapes that most of the paper's tables share."""

from collections.abc import Sequence

import pandas as pd

from faultfirst.study.tables.rankers import PAPERS_METHODS, newcomers
from faultfirst.study.tables.results import Comparison, Results, strict_mean
from faultfirst.study.tables.table import MEAN, Table, best_in_row, from_records

BY_SUBJECT = ("dataset", "network", "format")
PFD_METRICS = tuple(f"pfd{percent}" for percent in range(10, 80, 10))

_BOLD_NOTE = "Bold marks the best of the paper's methods; other rankers do not compete for it."


def compare_papers_methods(results: Results, kinds: Sequence[str]) -> Comparison:
    return results.compare(kinds, PAPERS_METHODS, beside=newcomers(results))


def group_means(rows: pd.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """Strict means, after the number of subjects unless each row is one subject."""
    means = strict_mean(rows, by, columns)
    if not set(BY_SUBJECT) <= set(by):
        means.insert(0, "subjects", rows.groupby(list(by), sort=False).size())
    return means


def apfd_table(
    title: str,
    comparison: Comparison,
    by: Sequence[str],
    *,
    contest: Sequence[str] | None = None,
    notes: Sequence[str] = (),
) -> Table:
    """A row for each group of subjects and one for their mean; a column for each ranker."""
    rows, columns = comparison.rows, ["accuracy", *comparison.rankers]
    values = group_means(rows, by, columns)
    if len(values) > 1:
        as_one_group = rows.assign(**{**dict.fromkeys(by, ""), by[0]: MEAN})
        values = pd.concat([values, group_means(as_one_group, by, columns)])
    if contest is not None and set(comparison.rankers) - set(contest):
        notes = [*notes, _BOLD_NOTE]
    return Table(
        title=title,
        values=values,
        subjects=rows,
        notes=[*notes, *comparison.notes],
        best=best_in_row(values, contest or comparison.rankers),
    )


def improvement_table(title: str, comparison: Comparison) -> Table:
    """A row for each ranker: how often it is best, its mean APFD, and PriCod's lead over it."""
    rows = comparison.rows
    means = rows[comparison.rankers].mean(skipna=False)
    best_cases = best_in_row(rows, PAPERS_METHODS).sum()
    records = [
        {
            "ranker": name,
            "accuracy": rows["accuracy"].mean(),
            "best_cases": best_cases.get(name),
            "apfd": means[name],
            "improvement_percent": (
                100 * (means["pricod"] / means[name] - 1)
                if "pricod" in means and name != "pricod"
                else None
            ),
        }
        for name in (comparison.rankers if len(rows) else [])
    ]
    note = "Best cases are counted among the paper's methods, and a tie counts for each."
    values = from_records(records, ["ranker"])
    return Table(title=title, values=values, subjects=rows, notes=[note, *comparison.notes])


def pfd_table(title: str, results: Results, kinds: Sequence[str], by: str | None = None) -> Table:
    """A row for each ranker, within each group of subjects; a column for each share inspected."""
    comparison = compare_papers_methods(results, kinds)
    rows = comparison.rows
    records = []
    for key, group in rows.groupby(by, sort=False) if by else [(None, rows)]:
        pfd = _mean_pfd(comparison.results, group, comparison.rankers)
        common = {**({by: key} if by else {}), "accuracy": group["accuracy"].mean()}
        records += [{"ranker": name, **common, **pfd.loc[name]} for name in pfd.index if len(group)]
    values = from_records(records, [by, "ranker"] if by else ["ranker"])
    explanation = "PFD-n is the share of all faults that lie in the first n% of the ranking."
    return Table(
        title=title,
        values=values,
        subjects=rows,
        notes=[explanation, _BOLD_NOTE, *comparison.notes],
        best=_best_in_column(values, by) if records else None,
        unprinted=("accuracy",),
    )


def _mean_pfd(results: Results, subjects: pd.DataFrame, rankers: list[str]) -> pd.DataFrame:
    wanted = {"index": subjects["subject"], "columns": rankers}
    return pd.DataFrame(
        {m: results.by_subject(m).reindex(**wanted).mean(skipna=False) for m in PFD_METRICS}
    )


def _best_in_column(values: pd.DataFrame, by: str | None) -> pd.DataFrame:
    competes = values.index.get_level_values("ranker").isin(PAPERS_METHODS)
    contest = values.loc[competes, list(PFD_METRICS)]
    return contest.eq(contest.groupby(by).transform("max") if by else contest.max())
