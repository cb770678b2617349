"""Check where results will go before the work starts, so that no run ends by destroying a file."""

import os
from collections.abc import Iterable
from pathlib import Path

from faultfirst.core.errors import FaultfirstError


def check_destination(path: Path, being_read: Iterable[Path]) -> None:
    if path.is_dir():
        raise FaultfirstError(f"{path} is a folder. Give another --out.")
    check_folder(path.parent)
    for source in being_read:
        if path.exists() and source.exists() and path.samefile(source):
            raise FaultfirstError(f"{path} is one of the files being read. Give another --out.")


def check_holds_no_labels(table: Path) -> None:
    """People label by adding a column to a table of ours, and a rerun must not undo that."""
    if table.is_file():
        with table.open("rb") as file:
            header = file.readline().replace(b"\0", b"").lower()  # UTF-16 too
        if b"label" in header:
            raise FaultfirstError(
                f"{table} has gained a column of labels, which would be lost. Move it, or give "
                "another --out."
            )


def check_folder(folder: Path) -> None:
    nearest = next(part for part in (folder, *folder.absolute().parents) if part.exists())
    if not nearest.is_dir():
        raise FaultfirstError(f"{nearest} is a file, where a folder is needed. Give another --out.")
    if not os.access(nearest, os.W_OK):
        raise FaultfirstError(f"{nearest} cannot be written to. Give another --out.")
