"""Open a user's file as text or JSON, once it is known to be there and to be no pickle."""

import gzip
import io
import json
import os
import re
import warnings
import zlib
from pathlib import Path
from typing import IO, Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.limits import MAX_LOADED_BYTES, check_bytes

PathLike = str | os.PathLike[str]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_NOT_TEXT = (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, ".xls", ".ods", ".numbers", ".feather")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def suffix_of(path: Path) -> str:
    """In lower case, and under a .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def first_bytes(path: Path) -> bytes:
    """The start of a file that exists, can be read, is not empty and is no pickle."""
    if path.is_dir():
        raise FaultfirstError(f"{path} is a folder. Give a file.")
    if not path.exists():
        raise FaultfirstError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise FaultfirstError(f"{path} is a pipe or a device. Save its content to a file.")
    try:
        with path.open("rb") as file:
            start = file.read(4096)
    except OSError as error:
        raise FaultfirstError(f"{path} cannot be read: {error.strerror}.") from error
    if not start:
        raise FaultfirstError(f"{path} is empty. Save or copy it again.")
    if start.startswith(_PICKLE_STARTS) or path.suffix.lower() in _PICKLE_SUFFIXES:
        raise pickle_refused(str(path))
    return start


def pickle_refused(source: str) -> FaultfirstError:
    return FaultfirstError(
        f"{source} is a pickle, which can run code when it is opened, so it is never read. "
        "Save a plain array of numbers or strings with numpy.save, or a CSV file."
    )


def text_encoding(path: Path) -> str:
    """The encoding of a text file, as Excel, Notepad or a script saved it."""
    first_bytes(path)
    if suffix_of(path) in _NOT_TEXT:
        raise FaultfirstError(f"{path} is a {path.suffix} file. Save it as CSV, in UTF-8.")
    content = _content(path)
    if content.isascii() and 0 not in content:
        return "utf-8"
    import chardet  # It takes longer to load than a round of labels does.

    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content))
    if found["encoding"] is None and 0 in content.rstrip(b"\0"):
        raise FaultfirstError(f"{path} is not a text file. Give a CSV file, or an .npy array.")
    if found["encoding"] == "Windows-1252":
        warnings.warn(
            f"{path} is not in UTF-8 and was read as Windows-1252. If its accents or letters come "
            "out wrong, save it as UTF-8.",
            stacklevel=2,
        )
    return found["encoding"] or "utf-8"  # ASCII with a control character gets no name.


def open_text(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(_open_bytes(path), encoding, errors="replace")


def read_text(path: Path) -> str:
    with open_text(path, text_encoding(path)) as file:
        return file.read()


def read_json(path: Path) -> Any:
    """A JSON document, or the list of documents in a file that has one on each line."""
    text = read_text(path)
    decoder, documents, position = json.JSONDecoder(), [], 0
    try:
        while start := _NOT_SPACE.search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise FaultfirstError(
            f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}). Export it again."
        ) from error
    except RecursionError as error:
        raise FaultfirstError(f"{path} is nested too deeply. Export it again.") from error
    return documents[0] if len(documents) == 1 else documents


def _open_bytes(path: Path) -> Any:
    return gzip.open(path) if first_bytes(path).startswith(b"\x1f\x8b") else path.open("rb")


def _content(path: Path) -> bytes:
    try:
        with _open_bytes(path) as file:
            check_bytes(
                file.seek(0, os.SEEK_END), MAX_LOADED_BYTES, str(path), "Split it into parts."
            )
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise FaultfirstError(f"{path} cannot be read: {error}. Save or copy it again.") from error
