"""The paper's figures, joined to a finished table. No query ever sees them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from faultfirst.study.tables.queries import BY_SUBJECT
from faultfirst.study.tables.table import Table

_KEYS = (*BY_SUBJECT, "distance", "ranker", "target", "perturbation", "rank", "finding", "group")


class Published:
    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder)

    def read(self, stem: str) -> pd.DataFrame | None:
        if not (path := self._folder / f"{stem}.csv").is_file():
            return None
        table = pd.read_csv(path, dtype=dict.fromkeys(_KEYS, str))
        keys = [name for name in table if name in _KEYS]
        return table.fillna(dict.fromkeys(keys, "")).set_index(keys)

    def beside(self, stem: str, table: Table) -> Table:
        if table.values.empty:
            return table
        figures = self._headline(table) if stem == "headline" else self.read(stem)
        if figures is None:
            return table
        keys = table.values.index.to_frame(index=False).astype(str)
        aligned = keys.join(figures, on=list(keys))[figures.columns].set_axis(table.values.index)
        if stem == "verdicts":  # Its figures are sentences, which need a column of their own.
            values = table.values.copy()
            values.insert(values.columns.get_loc("here"), "in_paper", aligned["in_paper"])
            return replace(table, values=values)
        shared = [name for name in table.values if name in aligned]
        return replace(table, published=aligned[shared].dropna(axis=1, how="all"))

    def _headline(self, table: Table) -> pd.DataFrame | None:
        """Table 3's means over the models that ran here, and the means of Tables 10 and 14."""
        natural, noise, attack = map(self.read, ("table03", "table10", "table14"))
        if natural is None or noise is None or attack is None:
            return None
        models = table.subjects[table.subjects["kind"] == "natural"][list(BY_SUBJECT)]
        by_dataset = models.merge(natural.reset_index()).groupby("dataset")[natural.columns].mean()
        parts = {
            "natural": by_dataset,
            "noise": noise["apfd"].to_frame("all").T,
            "attack": attack["apfd"].to_frame("all").T,
        }
        return pd.concat(parts, names=["kind", "dataset"])
