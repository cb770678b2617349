"""Which of a failed run's results may be scored, and which are missing."""

from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import Any

Entry = dict[str, Any]  # a subject's `description` and `files`, for one training repeat

_OPTIONAL = ("rankings", "importance")


def split_by_completeness(
    entries: Sequence[Entry], *, planned: Set[str], unfinished: Set[str]
) -> tuple[list[Entry], list[dict[str, str]]]:
    """The entries cut down to their finished files, and the subjects and rankers without them.

    A file on disk proves nothing: one whose job did not get to run is from an earlier run.
    """
    entries = [entry for entry in entries if _baselines(entry) in planned]
    lost = {_subject(entry): None for entry in entries if unfinished & {*_essentials(entry)}}
    usable, missing = [], [{"subject": subject} for subject in lost]
    for entry in entries:
        if _subject(entry) in lost:
            continue
        files = dict(entry["files"])
        names = {path: Path(path).stem for path in files["rankings"]}
        names[importance := files.pop("importance", "")] = "feature importance"
        finished = (names.keys() & planned) - unfinished
        files["rankings"] = [path for path in files["rankings"] if path in finished]
        files |= {"importance": importance} if importance in finished else {}
        usable.append({**entry, "files": files})
        missing += [
            {"subject": _subject(entry), "ranker": name}
            for path, name in names.items()
            if path in unfinished
        ]
    return usable, missing


def paths_in(values: Iterable[str | list[str]]) -> Iterator[str]:
    for value in values:
        yield from [value] if isinstance(value, str) else value


def _subject(entry: Entry) -> str:
    return entry["description"]["subject"]


def _baselines(entry: Entry) -> str:
    return entry["files"]["rankings"][0]


def _essentials(entry: Entry) -> Iterator[str]:
    yield _baselines(entry)
    yield from paths_in(value for name, value in entry["files"].items() if name not in _OPTIONAL)
