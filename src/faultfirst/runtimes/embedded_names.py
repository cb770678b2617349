"""Class names that exporters leave inside a model's file."""

import ast
import json
import zipfile
from pathlib import Path


def names_in_literal(text: str) -> tuple[str, ...] | None:
    """As Ultralytics writes them: `{0: 'cat', ...}`, alone or under `names`, in Python or JSON."""
    for parse in (json.loads, ast.literal_eval):
        try:
            names = parse(text)
            names = names.get("names", names) if isinstance(names, dict) else names
            names = dict(enumerate(names)) if isinstance(names, list) else names
            by_number = {int(number): str(name) for number, name in names.items()}
            return tuple(by_number[number] for number in range(len(by_number))) or None
        except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError):
            continue
    return None


def names_in_appended_zip(path: Path, counts: tuple[int | None, ...]) -> tuple[str, ...] | None:
    """A TFLite model with metadata is also an archive. `counts` is the shape of its scores."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            text = archive.read(name).decode("utf-8-sig", "replace").strip()
            lines = tuple(line.strip() for line in text.splitlines() if "label" in name.lower())
            if (names := names_in_literal(text) or lines) and len(names) in counts:
                return names
    return None
