"""Files that are named after what decides them, and so are never out of date."""

import hashlib
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


def remembered(folder: Path | None, question: bytes, work: Callable[[], str]) -> str:
    """`work()`, which depends on `question` alone. Every cluster job reads the Snakefile, so
    answers that take a while are kept. A full or read-only disk only costs time.
    """
    if folder is None:
        return work()
    memo = folder / hashlib.sha256(question).hexdigest()
    with suppress(OSError):
        if answer := memo.read_text(encoding="utf-8"):
            return answer
    answer = work()
    with suppress(OSError):
        _write(memo, answer)
    return answer


def saved(folder: Path, value: Any) -> str:
    """The path of a JSON file that holds a value too long for a command line."""
    text = json.dumps(value, indent=1)
    path = folder / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
    _write(path, text)
    return str(path)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(6)}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
