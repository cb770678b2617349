"""An audit's folder: sheets that the user fills in and we never rewrite, and the last result."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.labels.ballots import read_ballot
from faultfirst.files.reading import read_json
from faultfirst.files.tables.writing import write_csv

FORMAT_VERSION = 1
RESULT_FILE = "estimate.json"
_SHEET = re.compile(r"audit(-\d+)?\.csv")


class AuditFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        sheets = sorted(file for file in path.glob("audit*.csv") if _SHEET.fullmatch(file.name))
        self.votes = {sheet: read_ballot(sheet).votes for sheet in sheets}

    @property
    def filled_sheets(self) -> list[Path]:
        return [sheet for sheet, votes in self.votes.items() if any(vote.label for vote in votes)]

    def last_sampling(self) -> dict[str, Any]:
        """The settings of the last run, so that repeating the command draws the same sample."""
        if not (file := self.path / RESULT_FILE).exists():
            return {}
        match read_json(file):
            case {"format_version": version, "sampling": dict(saved)} if version == FORMAT_VERSION:
                return {name: saved[name] for name in ("budget", "focus", "seed") if name in saved}
        raise FaultfirstError(
            f"{file} is not a result of this version of `faultfirst estimate`. Move it, or give "
            "another --out."
        )

    def ask_for(self, ids: list[str]) -> list[Path]:
        """Put the ids that no sheet lists on a new one. Returns the sheets that list any."""
        listed = {sheet: {vote.id for vote in votes} for sheet, votes in self.votes.items()}
        sheets = [sheet for sheet, names in listed.items() if not names.isdisjoint(ids)]
        anywhere = set().union(*listed.values())
        if new := [name for name in ids if name not in anywhere]:
            names = (f"audit-{number}.csv" if number > 1 else "audit.csv" for number in count(1))
            sheets.append(next(self.path / n for n in names if not (self.path / n).exists()))
            write_csv(sheets[-1], {"id": new, "label": [None] * len(new)})
        return sheets
