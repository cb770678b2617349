"""Keeps answers that take a while between runs, since every cluster job reads the Snakefile."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def remembered(folder: Path | None, question: bytes, work: Callable[[], str]) -> str:
    """`work()`, which depends on `question` alone. A full or read-only disk only costs time."""
    if folder is None:
        return work()
    memo = folder / hashlib.sha256(question).hexdigest()
    with suppress(OSError):
        if answer := memo.read_text(encoding="utf-8"):
            return answer
    answer = work()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        partial = memo.with_suffix(f".{secrets.token_hex(6)}")
        partial.write_text(answer, encoding="utf-8")
        partial.replace(memo)
    return answer
