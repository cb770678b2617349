"""Tell, without reading them, that saved outputs are the files that an earlier run read."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from faultfirst.files.reading import is_path
from faultfirst.files.results.audit_folder import is_sheet
from faultfirst.files.saved_outputs import is_saved_output
from faultfirst.gathering.sources import Sources


def stamp_of(sources: Sources, candidates: Mapping[str, Any], *settings: Any) -> str | None:
    """Of all but the labels. None where something is no plain file, and could change unseen."""
    each = [replace(sources, compressed=source, labels=None) for source in candidates.values()]
    models = [model.source for own in each for model in own.models]
    if sources.inputs is not None or not all(is_path(x) and is_saved_output(x) for x in models):
        return None
    files = {file for own in each for file in own.files}
    # A sheet from another folder is checked against the outputs, and subfolders name classes.
    files |= {file for file in sources.label_files if is_sheet(file) or file.is_dir()}
    described = repr([each, list(candidates), sources.labels is None, settings])
    if "..." in described or any(map(Path.is_dir, filter(_exists, files))):
        return None
    states = [_state(file) for file in sorted(filter(_exists, files))]
    return hashlib.sha256(repr([described, states]).encode()).hexdigest()


def _exists(file: Path) -> bool:
    try:
        return file.exists()
    except OSError:  # A list of class names may be too long for a path.
        return False


def _state(file: Path) -> tuple[Any, ...]:
    """No program can set the time of the last change back, as it can that of the last write."""
    status = file.stat()
    return (
        str(file.resolve()),
        status.st_ino,
        status.st_size,
        status.st_mtime_ns,
        status.st_ctime_ns,
    )
