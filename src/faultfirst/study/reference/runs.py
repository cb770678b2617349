"""The study's committed runs, one folder a scale, and the files that follow from their scores."""

from functools import cache
from pathlib import Path

from faultfirst.files.storage import read_json, write_bytes, write_text
from faultfirst.study.report.figures import draw
from faultfirst.study.report.files import write_table
from faultfirst.study.report.page import study_page
from faultfirst.study.tables.build import QUERY_OF, build_table
from faultfirst.study.tables.catalogue import FIGURES
from faultfirst.study.tables.layout import Layout, lay_out
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from faultfirst.study.tables.table import Table

results_in = cache(Results)


def study_folders(reference: Path) -> list[Path]:
    records = sorted(reference.glob("*/provenance.json"))
    return [path.parent for path in records if "study_subjects" in read_json(path)]


@cache
def table_in(folder: Path, stem: str) -> tuple[Table, Layout]:
    table = build_table(stem, results_in(folder), _published(folder))
    return table, lay_out(stem, table, results_in(folder))


def redraw(folder: Path) -> None:
    """Write the report, and those tables and pictures for which the folder has the data."""
    results, published = results_in(folder), _published(folder)
    for stem in QUERY_OF:
        table, layout = table_in(folder, stem)
        if layout.rows:
            write_table(table, layout, results, folder)
    for stem in (stem for stems in FIGURES.values() for stem in stems):
        if (drawing := draw(stem, results, published, ("svg",))).has_data:
            write_bytes(folder / f"figures/{stem}.svg", drawing.files["svg"])
    write_text(folder / "report.html", study_page(results, published))


def _published(folder: Path) -> Published:
    return Published(folder.parents[2] / "resources/published")
