"""A model's class names, from a list, from 'cat,dog' or from a file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.limits import check_classes
from faultfirst.files.reading import JSON_SUFFIXES, is_path, read_json, read_text


def read_class_names(source: Any) -> tuple[str, ...]:
    """Names from a list, from 'cat,dog', or from a file with one on each line or in JSON."""
    if is_path(source):
        names = _names_in_text(str(source))
    elif isinstance(source, Mapping):
        names = _in_class_order(source)
    else:
        names = source
    stripped = tuple(str(name).strip() for name in names) if isinstance(names, Iterable) else ()
    if len(stripped) < 2 or not all(stripped):
        raise FaultfirstError(
            f"The class names in {source} are fewer than two, or one is empty. Give a list such "
            "as cat,dog, or a file with one name on each line."
        )
    check_classes(len(stripped), "The list of class names")
    return stripped


def _names_in_text(text: str) -> Any:
    path = Path(text)
    if "," in text and (len(text) > 200 or not path.is_file()):
        return text.split(",")
    if path.suffix.lower() in JSON_SUFFIXES:
        document = read_json(path)
        return _in_class_order(document) if isinstance(document, Mapping) else document
    lines = [line for line in read_text(path).splitlines() if line.strip()]
    if len(lines) == 1:
        return lines[0].split(",")
    numbered = [re.fullmatch(rf"\s*{row}[\s,:;]+(.+)", line) for row, line in enumerate(lines)]
    return [match[1] for match in numbered if match] if all(numbered) else lines


def _in_class_order(mapping: Mapping[Any, Any]) -> Sequence[Any]:
    """Takes both {"0": "cat"} and {"cat": 0}."""
    positions = [str(index) for index in range(len(mapping))]
    by_key = {str(key): value for key, value in mapping.items()}
    by_value = {str(value): key for key, value in mapping.items()}
    for name_at in (by_key, by_value):
        if set(name_at) == set(positions):
            return [name_at[position] for position in positions]
    return ()
