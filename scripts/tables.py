"""Writes one group of tables and figures, such as rq1, from a folder of scores into --out."""

from pathlib import Path

from faultfirst.study.report.files import write_group
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from scripts.step import PUBLISHED, run


def main(group: str, scores: Path, *, out: Path) -> None:
    write_group(group, Results(scores), Published(PUBLISHED), out)


if __name__ == "__main__":
    run(main)
