"""A model's classes, and finding one by the name or number that a person wrote."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from faultfirst.errors import FaultfirstError, suggestion
from faultfirst.inputs.files import JSON_SUFFIXES, is_path, read_json, read_text
from faultfirst.inputs.limits import check_classes
from faultfirst.inputs.remarks import some_of

_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0*)?")
_AMBIGUOUS = -1


@dataclass(frozen=True)
class Classes:
    count: int
    names: tuple[str, ...] | None = None

    def name(self, index: int) -> str:
        return self.names[index] if self.names else str(index)

    def written(self, index: int) -> str:
        """What to put in a labels file so that `find` gives this class back."""
        return self.name(index) if self.find(self.name(index)) == index else str(index)

    def find(self, label: str) -> int | None:
        """The class with this name, or else with this number from 0."""
        for index_of, key in ((self._exact, label.strip()), (self._plain, _plain(label))):
            if key in index_of:
                return None if index_of[key] == _AMBIGUOUS else index_of[key]
        number = _plain(label)
        if _NUMBER.fullmatch(number) and not self._named_by_numbers and int(number) < self.count:
            return int(number)
        return None

    def advice(self, label: str) -> str:
        """What to tell someone whose label is none of these classes."""
        numbers = f"numbers from 0 to {self.count - 1}"
        if _plain(label) in self._plain:
            return f"Two classes have that name, so use {numbers}."
        if not self.names:
            return f"Use {numbers}, or name the classes with --classes."
        closest = suggestion(label, self.names)
        if closest.startswith("Did you mean"):
            return closest
        alternative = "" if self._named_by_numbers else f", or {numbers}"
        return f"Use one of {some_of(self.names, 12)}{alternative}."

    @cached_property
    def _exact(self) -> dict[str, int]:
        return _positions(self.names or ())

    @cached_property
    def _plain(self) -> dict[str, int]:
        return _positions(map(_plain, self.names or ()))

    @cached_property
    def _named_by_numbers(self) -> bool:
        """Then a number that is no class's name must not pass for a position."""
        return bool(self.names) and all(key.isdecimal() for key in self._plain)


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


def _plain(name: str) -> str:
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").strip("\0").split()
    text = " ".join(words)
    number = _NUMBER.fullmatch(text)
    return str(int(number[1])) if number else text


def _positions(keys: Iterable[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for index, key in enumerate(keys):
        positions[key] = _AMBIGUOUS if key in positions else index
    return positions
