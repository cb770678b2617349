"""The deployed scale's tables, each a query on a folder with its scores.csv and subjects.csv."""

from pathlib import Path

import pandas as pd

from faultfirst.study.tables.formats import markdown_rows

GIVEN = {
    "outputs": "its outputs alone",
    "inputs": "inputs, class names",
    "original": "and the original",
    "judges": "and judges",
    "no_zero_shot": "inputs, `--no-zero-shot`",
    "useless": "a useless judge and embedding",
    "misleading": "a misleading judge",
}
TOLERANCE = 0.005
_MAIN = ("outputs", "inputs", "original", "judges")


def by_family(
    folder: Path, role: str = "report", labels: str = "0", target: str = "faults", *given: str
) -> str:
    """Mean APFD over a family's subjects."""
    scores = _scores(folder).query("subject == 'all' and role == @role and target == @target")
    scores = scores[(scores["labels"] == int(labels)) & scores["given"].isin(given or _MAIN)]
    columns = ["deepgini", "best_rule", "second_opinion", "auto", "best_possible"]
    rows = [
        [row["family"], GIVEN[row["given"]], *(_apfd(row[x]) for x in columns), _gain(row)]
        for _, row in scores.iterrows()
    ]
    rankers = ["DeepGini", "best one-line rule", "`second_opinion`", "`auto`", "best possible"]
    return markdown_rows(["family", "given", *rankers, "`auto` − rule [95%]"], rows, texts=2)


def headline(folder: Path) -> str:
    """Without labels, on the families kept for the report: the best one-line rule, then `auto`."""
    scores = _scores(folder).query("subject == 'all' and role == 'report' and target == 'faults'")

    def cell(row: pd.Series) -> str:
        ours = f"**{_apfd(row['auto'])}**" if row["low"] > 0 else _apfd(row["auto"])
        return f"{_apfd(row['best_rule'])} → {ours}"

    rows = []
    for family, own in scores[scores["labels"] == 0].groupby("family", sort=False):
        cells = {row["given"]: cell(row) for _, row in own.iterrows()}
        best = _apfd(own["best_possible"].iloc[0])
        rows.append([str(family), *(cells.get(given, "–") for given in _MAIN), best])
    return markdown_rows(["", *map(GIVEN.__getitem__, _MAIN), "best possible"], rows)


def shortfalls(folder: Path, role: str = "report") -> str:
    """Over every subject and label count: how often `auto` is below the best one-line rule."""
    scores = _scores(folder).query("subject != 'all' and role == @role and target == 'faults'")
    rows = []
    for given in (name for name in GIVEN if name in set(scores["given"])):
        own = scores[scores["given"] == given]
        worst = own.loc[own["gain"].idxmin()]
        counts = [len(own), (own["gain"] < -TOLERANCE).sum(), (own["high"] < -TOLERANCE).sum()]
        where = f"{worst['gain']:+.3f} ({worst['subject']}, {worst['labels']} labels)"
        rows.append([GIVEN[given], *map(str, counts), f"{own['gain'].mean():+.3f}", where])
    header = ["given", "trials", "over .005 below", "beyond noise", "mean gain", "worst"]
    return markdown_rows(header, rows)


def gap_closed(folder: Path, family: str) -> str:
    """From the best one-line rule to the best order, given the inputs and nothing else."""
    chosen = "subject == 'all' and given == 'inputs' and labels == 0 and family == @family"
    row = _scores(folder).query(chosen).iloc[0]
    return f"{row['gain'] / (row['best_possible'] - row['best_rule']):.0%}"


def subjects(folder: Path) -> str:
    rows = []
    for (family, role), own in pd.read_csv(folder / "subjects.csv").groupby(
        ["family", "role"], sort=False
    ):
        recipes = (
            f"{row['recipe']}{'' if row['shift'] == 'clean' else ', ' + row['shift']}: "
            f"{100 * row['accuracy']:.1f}"
            for _, row in own.iterrows()
        )
        first = own.iloc[0]
        original = first["original_accuracy"]
        rows.append(
            [
                *(str(family), str(role), f"{first['test_set']} ({first['inputs']:,})"),
                "–" if pd.isna(original) else f"{100 * original:.1f}",
                "; ".join(recipes),
            ]
        )
    header = ["family", "role", "test set", "original, % right", "subjects, % right"]
    return markdown_rows(header, rows, texts=5)


def report(folder: Path) -> str:
    scores = _scores(folder)
    runtimes = ", ".join(pd.read_csv(folder / "subjects.csv")["runtime"].unique())
    parts = [
        "# The deployed scale",
        f"Published models on their own test data, run by {runtimes}. Cells are APFD. "
        "docs/deployed.md gives the method and the caveats.",
        subjects(folder),
    ]
    for role in (role for role in ("report", "development") if role in set(scores["role"])):
        parts += [f"## Families for {role}", shortfalls(folder, role)]
        trials = scores.loc[scores["role"] == role, ["target", "labels"]].drop_duplicates()
        for target, labels in sorted(trials.itertuples(index=False, name=None)):
            table = by_family(folder, role, labels, target, *GIVEN)
            parts += [f"### {target.capitalize()}, with {labels:,} labels", table]
    return "\n\n".join(parts) + "\n"


def _scores(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "scores.csv")


def _apfd(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:.3f}".removeprefix("0")


def _gain(row: pd.Series) -> str:
    return f"{row['gain']:+.3f} [{row['low']:+.3f}, {row['high']:+.3f}]"
