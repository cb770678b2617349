"""Tell what a user's file is from its first bytes, before anything parses it."""

import codecs
import json
import os
import warnings
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.limits import MAX_LOADED_BYTES, check_bytes

PathLike = str | os.PathLike[str]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet", ".feather")
_MARKED_ENCODINGS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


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
    start = first_bytes(path)
    check_bytes(path.stat().st_size, MAX_LOADED_BYTES, str(path), "Split it into parts.")
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise FaultfirstError(f"{path} is a {path.suffix} file. Save it as CSV, in UTF-8.")
    for marks, encoding in _MARKED_ENCODINGS:
        if start.startswith(marks):
            return encoding
    for zeros, others, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if start[zeros::2].count(0) > len(start) / 4 and not start[others::2].count(0):
            return encoding
    if _is_utf8(path):
        return "utf-8-sig"
    if 0 in start:
        raise FaultfirstError(f"{path} is not a text file. Give a CSV file, or an .npy array.")
    warnings.warn(
        f"{path} is not in UTF-8 and was read as Windows-1252. If its accents or letters come "
        "out wrong, save it as UTF-8.",
        stacklevel=2,
    )
    return "cp1252"


def read_text(path: Path) -> str:
    return path.read_text(encoding=text_encoding(path), errors="replace")


def read_json(path: Path) -> Any:
    """A JSON document, or the list of documents in a file that has one on each line."""
    text = read_text(path)
    decoder, documents, position = json.JSONDecoder(), [], 0
    try:
        while (position := _skip_space(text, position)) < len(text):
            document, position = decoder.raw_decode(text, position)
            documents.append(document)
    except json.JSONDecodeError as error:
        raise FaultfirstError(
            f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}). Export it again."
        ) from error
    except RecursionError as error:
        raise FaultfirstError(f"{path} is nested too deeply. Export it again.") from error
    return documents[0] if len(documents) == 1 else documents


def _skip_space(text: str, position: int) -> int:
    while position < len(text) and (text[position].isspace() or text[position] == "\ufeff"):
        position += 1
    return position


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with path.open("rb") as file:
            while block := file.read(2**20):
                decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True
