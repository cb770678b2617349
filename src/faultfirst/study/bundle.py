"""A scale's predictions, labels and embeddings in one ZIP file. docs/bundles.md has its format."""

import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError

FORMAT_VERSION = 1
MANIFEST = "bundle.json"
MOST_BYTES = 200 * 10**9
# The settings that made a bundle's files, and so replace those of a run that starts from it.
SETTINGS_THAT_MADE_IT = (
    "scale seed training_repeats notes rows datasets tokens training networks tflite_mode "
    "coreml_runtime perturbed_share perturbed_models noises attacks embeddings"
).split()
_MEMBER = re.compile(r"(datasets|embeddings|networks|perturbed|predictions)(/\w+)+\.(npy|json)")
_MOST_MANIFEST_BYTES = 10**7
_REMEDY = "Fetch it again, or make one with the target `bundle`."


@dataclass(frozen=True)
class Bundle:
    path: Path
    settings: dict[str, Any]
    subjects: list[str]
    commit: str
    files: dict[str, int]  # each one's CRC-32


def manifest_of(settings: Mapping[str, Any], subjects: Sequence[str]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "subjects": list(subjects),
        "settings": {key: settings[key] for key in SETTINGS_THAT_MADE_IT},
    }


def write_bundle(path: Path, manifest: Mapping[str, Any], files: Mapping[str, str]) -> None:
    """`files` maps each name in the bundle to the file that it copies."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
        for name, source in files.items():
            archive.write(source, name)


def read_bundle(path: Path) -> Bundle:
    with _opened(path) as archive:
        if archive.getinfo(MANIFEST).file_size > _MOST_MANIFEST_BYTES:
            raise ValueError(f"{MANIFEST} is too large")
        manifest = json.loads(archive.read(MANIFEST))
        if (version := manifest["format_version"]) != FORMAT_VERSION:
            raise FaultfirstError(
                f"The bundle {path} has format version {version}, and this faultfirst reads "
                f"version {FORMAT_VERSION}. Use a later faultfirst."
            )
        members = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
        if (size := sum(member.file_size for member in members)) > MOST_BYTES:
            raise FaultfirstError(
                f"The bundle {path} unpacks to {size / 1e9:.0f} GB, and the limit is "
                f"{MOST_BYTES / 1e9:.0f} GB. Ask for one with fewer subjects."
            )
        return Bundle(
            path,
            {key: manifest["settings"][key] for key in SETTINGS_THAT_MADE_IT},
            [str(subject) for subject in manifest["subjects"]],
            str(manifest["commit"]),
            {member.filename: member.CRC for member in members},
        )


def copy_out(path: Path, name: str, destination: Path) -> None:
    with _opened(path) as archive, archive.open(name) as member, destination.open("wb") as copy:
        shutil.copyfileobj(member, copy)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise FaultfirstError(f"There is no bundle at {path.resolve()}. Give a bundle.zip's path.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except FaultfirstError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise FaultfirstError(f"{path} is damaged, or is no bundle ({error}). {_REMEDY}") from error
