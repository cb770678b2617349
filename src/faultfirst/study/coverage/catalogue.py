"""The files of the `coverage` target. The workflow imports this, so it needs no library."""

from collections.abc import Sequence

TABLES = ("table1", "table2", "verdicts", "compression", "usefulness", "usefulness_by_subject")
TIDY = ("runs", "verdicts", "changes", "choices")


def coverage_files(alphas: Sequence[float]) -> list[str]:
    figures = ["large_holes", "moons", "regions", "box_plots"]
    figures += [f"{name}_{alpha}" for name in ("complexes", "diagrams") for alpha in alphas]
    return [
        *(f"{stem}.csv" for stem in TIDY),
        *(f"tables/{stem}.{suffix}" for stem in TABLES for suffix in ("csv", "md", "tex")),
        *(f"figures/{stem}.png" for stem in figures),
    ]
