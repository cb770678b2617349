"""An audit's folder: sheets that the user fills in and we never rewrite, and the last result."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.files.labels.ballots import read_ballot
from faultfirst.files.reading import read_json
from faultfirst.files.results.fingerprints import (
    FINGERPRINTS_FILE,
    check_labels_belong,
    write_fingerprints,
)
from faultfirst.files.tables.writing import write_csv

FORMAT_VERSION = 1
RESULT_FILE = "estimate.json"
LIVE_SHEET = "audit-labelled.csv"  # `faultfirst label` keeps this one, and it overrules the others.
# Browsers and file managers name a returned sheet `audit (1).csv` or `Copy of audit.xlsx`.
_SHEET = re.compile(r"(?![.~]).*audit.*\.(csv|tsv|xlsx)", re.IGNORECASE)
_OUR_SHEET = re.compile(r"audit(-\d+|-labelled)?\.csv")


def is_sheet(file: Path) -> bool:
    return _SHEET.fullmatch(file.name) is not None


class AuditFolder:
    def __init__(
        self, path: Path, being_read: Iterable[Path] = (), without: Path | None = None
    ) -> None:
        """`being_read` are the run's other files, which are no sheets whatever they are called."""
        self.path = path
        others = {file.absolute() for file in being_read if not _OUR_SHEET.fullmatch(file.name)}
        sheets = (file for file in sorted(path.glob("*")) if is_sheet(file) and file != without)
        self.ballots = {x: read_ballot(x) for x in sheets if x.absolute() not in others}
        self.votes = {sheet: ballot.votes for sheet, ballot in self.ballots.items()}

    @property
    def filled_sheets(self) -> list[Path]:
        return [sheet for sheet, votes in self.votes.items() if any(vote.label for vote in votes)]

    @property
    def copies(self) -> list[Path]:
        """The filled sheets that go by a name that we did not give."""
        return [sheet for sheet in self.filled_sheets if not _OUR_SHEET.fullmatch(sheet.name)]

    def last_result(self) -> dict[str, Any]:
        if not (file := self.path / RESULT_FILE).exists():
            return {}
        match result := read_json(file):
            case {"format_version": version, "sampling": dict()} if version == FORMAT_VERSION:
                return result
        raise FaultfirstError(
            f"{file} is not a result of this version of `faultfirst estimate`. Move it, or give "
            "another --out."
        )

    def check_belongs_to(self, pool: Pool) -> None:
        if not self.votes:
            return
        check_labels_belong(self.path, pool)
        if (self.path / FINGERPRINTS_FILE).exists() or not self.filled_sheets:
            return
        last, flips = self.last_result(), None if pool.original is None else pool.is_flip.sum()
        is_alike = (last.get("inputs"), last.get("disagreements")) == (len(pool), flips)
        (pool.remarks.note if is_alike else pool.remarks.warn)(
            f"{self.path} does not record which inputs its labels are for"
            + ("." if is_alike else ", and the models or the inputs have changed since.")
            + " They are taken to be for these. If they are not, give another --out."
        )

    def ask_for(self, ids: list[str], pool: Pool | None, staging: Path) -> list[Path]:
        """Stage a new sheet with the ids that none lists. Returns the sheets that list any."""
        listed = {sheet: {vote.id for vote in votes} for sheet, votes in self.votes.items()}
        sheets = [sheet for sheet, names in listed.items() if not names.isdisjoint(ids)]
        anywhere = set().union(*listed.values())
        if new := [name for name in ids if name not in anywhere]:
            names = (f"audit-{number}.csv" if number > 1 else "audit.csv" for number in count(1))
            sheets.append(next(self.path / n for n in names if not (self.path / n).exists()))
            write_csv(staging / sheets[-1].name, {"id": new, "label": [None] * len(new)})
        if pool is not None:
            write_fingerprints(staging, pool, anywhere.union(new))
        return sheets
