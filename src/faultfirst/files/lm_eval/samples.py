"""Find a run's logs, and read their lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.files.reading import JSON_SUFFIXES, is_path, open_text, suffix_of

METRICS = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info")

_PATTERNS = ("samples_*.jsonl*", "*/samples_*.jsonl*")  # --output_path has a folder a model.
_FILE_NAME = re.compile(r"samples_(.+?)(?:_\d{4}-\d\d-\d\dT[\d.-]+)?\.jsonl(?:\.gz)?")
_LOOKED_AT = 2**22  # Characters. A prompt with examples is repeated for each option.


class NoChoiceError(FaultfirstError):
    """The log is sound, but its task is not one of choosing one option."""


@dataclass(frozen=True, kw_only=True)
class Sample:
    line: int
    doc_id: str
    doc_hash: str
    prompt_hash: str
    target: str
    contexts: list[str]  # These three have one entry an option.
    continuations: list[str]
    likelihoods: Floats
    unconditional: Floats | None  # Without the question, for acc_mutual_info.
    is_right: dict[str, bool]  # As lm-eval judged, by metric.


def is_log(source: Any) -> bool:
    if not is_path(source):
        return False
    if (path := Path(source)).is_dir():
        return bool(_files_in(path))
    if suffix_of(path) not in JSON_SUFFIXES or not path.is_file():
        return False
    try:
        with open_text(path, "utf-8-sig") as file:
            start = file.read(_LOOKED_AT)
    except (OSError, EOFError):
        return False
    return '"filtered_resps"' in start or ('"doc_id"' in start and '"gen_args_0"' in start)


def files_by_task(path: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for file in _files_in(path) if path.is_dir() else [path]:
        task = match[1] if (match := _FILE_NAME.fullmatch(file.name)) else file.name
        if found.setdefault(task, file) != file:
            raise FaultfirstError(
                f"{path} has two logs of the task '{task}': {found[task]} and {file}. Give one "
                "of them, or a folder with one run of one model."
            )
    return found


def read_samples(path: Path) -> list[Sample]:
    samples = []
    for line, record in _records(path):
        try:
            samples.append(_sample(record, line, path))
        except FaultfirstError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise FaultfirstError(
                f"{path}, line {line}: this is not a sample as lm-eval 0.4.3 and later log it "
                f"({type(error).__name__}: {error}). Run lm_eval again with --log_samples."
            ) from error
    return samples


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for pattern in _PATTERNS for file in folder.glob(pattern))


def _records(path: Path) -> Iterator[tuple[int, Any]]:
    line = 0
    try:
        with open_text(path, "utf-8-sig") as file:
            for line, text in enumerate(file, start=1):
                if text.strip():
                    yield line, json.loads(text)
    except (json.JSONDecodeError, RecursionError, EOFError) as error:
        raise FaultfirstError(
            f"{path}, line {line}: this is not one whole JSON object. Copy the log again, as "
            "lm-eval wrote it."
        ) from error


def _sample(record: dict[str, Any], line: int, path: Path) -> Sample:
    requests = [tuple(request.values()) for request in record["arguments"].values()]
    judged = {metric: float(record[metric]) for metric in METRICS if metric in record}
    if len(requests) < 2 or not all(isinstance(request[1], str) for request in requests):
        raise NoChoiceError(
            f"{path}, line {line}: the model had no options to choose from. Give the log of a "
            "task whose output_type is multiple_choice."
        )
    if not judged or not set(judged.values()) <= {0, 1} or _lists_positions(record["target"]):
        raise NoChoiceError(
            f"{path}, line {line}: the task does not judge one option to be right, by one of "
            f"{', '.join(METRICS)}. Give the log of a task that does."
        )
    values = np.array([float(response[0]) for response in record["filtered_resps"]])
    if len(values) != len(requests) or not np.isfinite(values.max()):
        raise FaultfirstError(
            f"{path}, line {line}: a log-likelihood is missing, NaN or infinite. The model may "
            "have overflowed; run it again in a wider dtype."
        )
    count = len(values) // 2 if "acc_mutual_info" in judged else len(values)
    return Sample(
        line=line,
        doc_id=str(record["doc_id"]).removesuffix(".0"),  # A data frame may have made it a float.
        doc_hash=str(record["doc_hash"]),
        prompt_hash=str(record["prompt_hash"]),
        target=str(record["target"]),
        contexts=_sharing_text([str(request[0]) for request in requests[:count]]),
        continuations=[request[1] for request in requests[:count]],
        likelihoods=values[:count],
        unconditional=values[count:] if count < len(values) else None,
        is_right={metric: bool(value) for metric, value in judged.items()},
    )


def _lists_positions(target: Any) -> bool:
    return bool(re.fullmatch(r"\[\d+(?:, \d+)+\]", str(target)))


def _sharing_text(contexts: list[str]) -> list[str]:
    """A long prompt is held once, not once an option."""
    return [contexts[0] if context == contexts[0] else context for context in contexts]
