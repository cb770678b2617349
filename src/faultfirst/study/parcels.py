"""Carries CoreML jobs' files to a Mac and back, as tar files.

A result is taken over only if its fingerprint shows the same code, settings and inputs.
"""

import hashlib
import json
import shutil
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.storage import atomic_path

_REMEDY = (
    "Make to_mac.tar again, and run the target from_mac on the Mac with the same commit, config "
    "and minor version of Python."
)


def fingerprint(recipe: str, inputs: Iterable[str]) -> str:
    digest = hashlib.sha256(recipe.encode())
    for path in inputs:
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def pack(parcel: Path, paths: Iterable[str]) -> None:
    with atomic_path(parcel) as partial, tarfile.open(partial, "w", dereference=True) as archive:
        for path in paths:
            archive.add(path)


def superseded(parcel: Path, outputs: Iterable[str]) -> list[Path]:
    """Those of `outputs` that exist, and whose making the parcel tells differently."""
    with _opened(parcel) as archive:
        return [
            path
            for path in map(Path, outputs)
            if path.exists()
            and (facts := path.with_suffix(".json")).exists()
            and _member(archive, str(facts)).read() != facts.read_bytes()
        ]


def take_over(parcel: Path, outputs: Mapping[str, str], expected: str) -> None:
    """Copy one job's `outputs` from the parcel, if they bear the `expected` fingerprint."""
    with _opened(parcel) as archive:
        facts = json.load(_member(archive, outputs["facts"]))
        if facts["made_by"].get("fingerprint") != expected:
            raise FaultfirstError(
                f"{outputs['facts']} in {parcel} was made from other code, settings or inputs "
                f"than those here. {_REMEDY}"
            )
        for path in outputs.values():
            with atomic_path(path) as partial, partial.open("wb") as copy:
                shutil.copyfileobj(_member(archive, path), copy)


@contextmanager
def _opened(parcel: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(parcel) as archive:
            yield archive
    except (tarfile.TarError, json.JSONDecodeError, EOFError, IsADirectoryError) as error:
        raise FaultfirstError(
            f"{parcel} is damaged, or is no tar file. Copy from_mac.tar from the Mac again."
        ) from error


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    if name not in archive.getnames() or not (member := archive.extractfile(name)):
        raise FaultfirstError(f"{archive.name!s} lacks {name}. {_REMEDY}")
    return member
