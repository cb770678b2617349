"""Check where results will go before the work starts, so that no run ends by destroying a file."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import Remarks, some_of
from faultfirst.files.reading import read_text
from faultfirst.files.storage import write_bytes


def check_destination(path: Path, being_read: Iterable[Path]) -> None:
    if path.is_dir():
        raise FaultfirstError(f"{path} is a folder. Give another --out.")
    check_folder(path.parent)
    for source in being_read:
        if path.exists() and os.path.exists(source) and path.samefile(source):  # noqa: PTH110 (a list of names may be too long for a path)
            raise FaultfirstError(f"{path} is one of the files being read. Give another --out.")


def check_holds_no_additions(table: Path, is_ours: Callable[[str], object]) -> None:
    """People label by adding a column to a table of ours, and a rerun must not undo that."""
    if not (table.is_file() and table.stat().st_size):
        return
    header = read_text(table).partition("\n")[0].strip("\r")
    names = [name.strip('" ') for name in re.split(r"[,;\t]", header)]
    if added := [name or "without a name" for name in names if not is_ours(name)]:
        raise FaultfirstError(
            f"{table} has the column {some_of(added)}, and any labels or notes in it would be "
            "lost. Move the file, or give another --out."
        )


def keep_if_edited(table: Path, written_digest: str | None, remarks: Remarks) -> None:
    """Copy a table of ours aside if it is no longer as it was written."""
    if written_digest and table.is_file() and (now := digest_of(table)) != written_digest:
        copy = table.with_stem(f"{table.stem}-edited-{now[:8]}")
        write_bytes(copy, table.read_bytes())
        remarks.warn(f"{table} had been edited, so it was kept as {copy.name}.")


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def check_folder(folder: Path) -> None:
    nearest = next(part for part in (folder, *folder.absolute().parents) if part.exists())
    if not nearest.is_dir():
        raise FaultfirstError(f"{nearest} is a file, where a folder is needed. Give another --out.")
    if not os.access(nearest, os.W_OK):
        raise FaultfirstError(f"{nearest} cannot be written to. Give another --out.")
