"""Write one group of the catalogue: its tables in three formats and its figures in two."""

from pathlib import Path

from faultfirst.files.storage import write_bytes, write_text
from faultfirst.files.tables.writing import write_csv
from faultfirst.study.report.figures import draw
from faultfirst.study.tables.build import build_table
from faultfirst.study.tables.catalogue import FIGURE_FORMATS, FIGURES, TABLES
from faultfirst.study.tables.formats import as_columns, as_latex, as_markdown
from faultfirst.study.tables.layout import Layout, lay_out
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from faultfirst.study.tables.table import Table


def write_group(group: str, results: Results, published: Published, folder: Path) -> None:
    for stem in TABLES[group]:
        table = build_table(stem, results, published)
        write_table(table, lay_out(stem, table, results), results, folder)
    for stem in FIGURES[group]:
        for suffix, content in draw(stem, results, published, FIGURE_FORMATS).files.items():
            write_bytes(folder / f"figures/{stem}.{suffix}", content)


def write_table(table: Table, layout: Layout, results: Results, folder: Path) -> None:
    write_csv(folder / f"tables/{layout.stem}.csv", as_columns(table, results))
    write_text(folder / f"tables/{layout.stem}.md", as_markdown(layout))
    write_text(folder / f"tables/{layout.stem}.tex", as_latex(layout))
