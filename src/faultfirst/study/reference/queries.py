"""The queries that a block of the docs may name. Each takes the folder of the reference runs and
the block's words, and gives Markdown.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from faultfirst.study.coverage.results import CHOICES
from faultfirst.study.deployed import tables as deployed_tables
from faultfirst.study.reference import compression, explanations
from faultfirst.study.reference.blocks import Query
from faultfirst.study.reference.gates import (
    gate_figure,
    labels_by_method,
    labels_to_decide,
    real_pairs,
)
from faultfirst.study.tables import contrasts, scope
from faultfirst.study.tables.build import build_table
from faultfirst.study.tables.formats import markdown_grid, markdown_rows
from faultfirst.study.tables.judges import FAILS, HOLDS, NOT_TESTED, UNDECIDED
from faultfirst.study.tables.layout import BLANK, Layout, lay_out
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from faultfirst.study.tables.table import Table

results_in = cache(Results)


@cache
def table_in(folder: Path, stem: str) -> tuple[Table, Layout]:
    results = results_in(folder)
    deployed = {query.__name__: query for query in deployed_tables.QUERIES}
    table = (
        deployed[stem](results)
        if stem in deployed
        else build_table(stem, results, _published(folder))
    )
    return table, lay_out(stem, table, results)


def _published(folder: Path) -> Published:
    return Published(folder.parents[2] / "resources/published")


_LISTED_SECONDS = 300


def table(reference: Path, scale: str, stem: str, *columns: str) -> str:
    """A table of the study without its caption: its keys, then `columns` or all."""
    values, layout = table_in(reference / scale, stem)
    if not layout.rows:
        raise KeyError(stem)
    keys = [column.name for column in layout.columns if column.name not in values.values]
    return markdown_grid(_only(layout, [*keys, *columns]) if columns else layout)


def cell(reference: Path, scale: str, stem: str, row: str, column: str) -> str:
    """One cell of such a table. `row` is its keys as in the CSV file, joined by commas."""
    values, layout = table_in(reference / scale, stem)
    keys = values.values.index.to_frame().astype(str).agg(",".join, axis=1)
    rows = dict(zip(keys.str.rstrip(","), _only(layout, [column]).rows, strict=True))
    if (text := rows[row].cells[0].text) == BLANK:
        raise KeyError(f"{column} of {row}")
    return text


def lead(reference: Path, scale: str, leader: str, rival: str, kind: str = "natural") -> str:
    """One ranker's APFD minus another's, with its interval on these subjects."""
    comparison = results_in(reference / scale).compare([kind], [leader, rival])
    return str(contrasts.lead(comparison, leader, rival).here)


def claims(reference: Path, scale: str, tables: str) -> str:
    """The paper's claims and their verdicts. Each links to its table in the folder `tables`."""
    verdicts, _ = table_in(reference / scale, "verdicts")
    assert verdicts.reasons is not None
    rows = []
    for (name, claim), stem in zip(
        verdicts.values.iterrows(), verdicts.links["claim"], strict=True
    ):
        path = f"figures/{stem}.svg" if stem.startswith("figure") else f"tables/{stem}.md"
        answers = (f"**{claim[x]}**: {verdicts.reasons[x][name]}" for x in ("verdict", "across"))
        rows.append([f"[{claim['claim']}]({tables}/{path})", *(x.rstrip(": ") for x in answers)])
    return markdown_rows(["claim", "on these subjects", "across datasets"], rows, texts=3)


def extent(reference: Path, scale: str) -> str:
    """How much of the study the merged parts hold, and what ran them."""
    results = results_in(reference / scale)
    subjects = results.subjects.query("kind != 'ladder'")
    share, data = scope.share_of_study(results, len(subjects)), scope.data_used(results, subjects)
    sentences = [f"Our run has {share}, from {data}."]
    if missing := results.provenance["missing_parts"]:
        sentences.append(f"**{len(missing)} parts have not been run**, which `./run parts` lists.")
    return " ".join([*sentences, f"Runtime: {scope.runtimes(subjects)}."])


def replication(reference: Path, scale: str) -> str:
    """The paper's claims, by their verdicts on these subjects."""
    verdicts = table_in(reference / scale, "verdicts")[0].values
    rows = [
        [f"**{outcome}**", f"{'. '.join(wordings)}."]
        for outcome in (HOLDS, FAILS, UNDECIDED, NOT_TESTED)
        if (wordings := [*verdicts["claim"][verdicts["verdict"] == outcome]])
    ]
    return markdown_rows(["on these subjects", "the paper's claims"], rows, texts=2)


def costs(reference: Path, scale: str) -> str:
    """What a run's stages took, from the costs.csv that `merge` writes."""
    jobs = pd.read_csv(reference / scale / "costs.csv")
    is_long = jobs.groupby("stage")["cpu"].transform("sum") >= _LISTED_SECONDS
    stages = sorted(jobs[is_long].groupby("stage"), key=lambda pair: -pair[1]["cpu"].sum())
    rows = [
        [
            str(stage),
            f"{len(those):,}",
            f"{those['cpu'].sum() / 60:.1f}",
            *(f"{those[column].max():,.0f}" for column in ("cpu", "mb")),
        ]
        for stage, those in [*stages, ("the rest", jobs[~is_long]), ("all", jobs)]
        if len(those)
    ]
    return markdown_rows(["stage", "jobs", "CPU minutes", "longest job, CPU s", "peak MB"], rows)


def moons(reference: Path, scale: str) -> str:
    """The two moons' holes, as means over seeds, beside the paper's."""
    keys, runs = ["class", "alpha", "method"], pd.read_csv(reference / scale / "coverage/runs.csv")
    ours = runs.groupby(keys).mean(numeric_only=True)
    tables = reference.parents[1].glob("resources/published/trust_rips_table*.csv")
    paper = pd.concat([pd.read_csv(path, index_col=keys) for path in tables], axis=1)
    columns = {
        "holes": ("before", "holes", ".0f"),
        "maximum persistence": ("before", "max", ".3f"),
        "mean persistence": ("before", "mean", ".4f"),
        "holes ≥ β": ("before", "large", ".3g"),
        "after the paper's generator": ("paper", "large", ".3g"),
        "after ours": ("ours", "large", ".3g"),
        "after random points": ("random", "large", ".3g"),
        "points that ours adds": ("ours", "added", ".0f"),
    }

    def written(group: tuple[int, float], method: str, name: str, spec: str) -> str:
        published = paper[name].get((*group, method)) if name in paper else None
        text = format(ours[name][(*group, method)], spec)
        return text if pd.isna(published) else f"{text} ({published:{spec}})"

    rows = [
        [*map(str, group), *(written(group, *column) for column in columns.values())]
        for group in ours.index.droplevel("method").unique()
    ]
    return markdown_rows(["class", "α", *columns], rows, texts=2)


def chosen_by_holes(reference: Path, scale: str, alpha: str) -> str:
    choices = pd.read_csv(reference / scale / "coverage/choices.csv")
    totals = choices.groupby(["alpha", "choice"]).sum(numeric_only=True).loc[float(alpha)]
    counts = totals[["inputs", "faults", "faults_ranker_missed"]].map("{:,.0f}".format)
    rows = [[title, *counts.loc[name]] for name, title in CHOICES.items()]
    return markdown_rows(["chosen by", "inputs", "faults", "faults that the ranker missed"], rows)


def complex_total(reference: Path, scale: str, alpha: str, column: str) -> str:
    """A column of the coverage study's changes.csv, summed over subjects and classes."""
    changes = pd.read_csv(reference / scale / "coverage/changes.csv")
    return f"{changes.groupby('alpha')[column].sum()[float(alpha)]:,}"


def made_by(reference: Path, study: str) -> str:
    """The commit that made a side study of the deployed scale, and its machine if that is known."""
    record = json.loads((reference / f"deployed/{study}.json").read_text(encoding="utf-8"))
    maker = record.get("made_by", record)
    machine = f", on {maker['platform']}" if "platform" in maker else ""
    return f"commit {maker['commit']}{machine}"


def benchmark(reference: Path, name: str) -> str:
    """What `python -m benchmarks.record NAME` kept."""
    record = json.loads((reference / f"benchmarks/{name}.json").read_text(encoding="utf-8"))
    maker = "Recorded at commit {commit}, on {platform} with {cores} cores."
    return "\n".join(["```text", *record["printed"], "```", "", maker.format(**record["made_by"])])


QUERIES: dict[str, Query] = {
    query.__name__: query
    for query in (
        table,
        cell,
        lead,
        claims,
        extent,
        replication,
        costs,
        moons,
        chosen_by_holes,
        complex_total,
        compression.compressed_sizes,
        compression.beside_nncf,
        compression.remedies,
        compression.compress_count,
        compression.compress_made_by,
        explanations.planted_slices,
        explanations.false_slices,
        explanations.planted_layers,
        explanations.mended_accuracy,
        labels_to_decide,
        labels_by_method,
        gate_figure,
        real_pairs,
        made_by,
        benchmark,
    )
}


def _only(layout: Layout, names: list[str]) -> Layout:
    place_of = {column.name: place for place, column in enumerate(layout.columns)}
    places = [place_of[name] for name in names]
    rows = [replace(row, cells=[row.cells[place] for place in places]) for row in layout.rows]
    return replace(layout, columns=[layout.columns[place] for place in places], rows=rows)
