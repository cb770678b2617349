"""Decides where each dataset comes from, and identifies its content."""

import json
from dataclasses import dataclass
from pathlib import Path

from faultfirst.study.datasets.checksums import checksum, files_in, kind_of
from faultfirst.study.datasets.download import not_at_hand
from faultfirst.study.datasets.layouts import SYSTEM_FOLDERS, find_dataset, layouts_of
from faultfirst.study.plan.memo import remembered
from faultfirst.study.plan.subjects import Settings

_CHECKSUM_CACHE = Path(".snakemake/checksums")


@dataclass(frozen=True)
class Source:
    reader: str
    paths: list[Path]
    checksums: list[str]
    downloads: list[str]  # `paths`, if they are the download's


def locate(dataset: str, settings: Settings, sample_folder: Path) -> Source:
    """The dataset's files; if there are none, the places that its download will fill."""
    download_folder = Path(settings["download_dir"]) / dataset
    downloads = settings["datasets"][dataset].get("downloads", {})
    folders = [
        *([sample_folder] if settings["use_sample"] else []),
        *([Path(settings["data_dir"]).expanduser()] if settings["data_dir"] else SYSTEM_FOLDERS),
        download_folder,
        *SYSTEM_FOLDERS,
    ]
    found = find_dataset(dataset, folders)
    if not found:
        _require_downloadable(dataset, settings)
    layout, folder = found or (layouts_of(dataset)[0], download_folder)
    checksums = []
    for name in layout.names:
        official = downloads.get(name, {}).get("checksum", "sha256:")
        checksums.append(known_checksum(folder / name, kind_of(official)) if found else official)
    paths = [folder / name for name in layout.names]
    downloaded = [str(path) for path in paths if folder == download_folder]
    return Source(layout.reader, paths, checksums, downloaded)


def known_checksum(path: Path, kind: str = "sha256") -> str:
    """`checksum`, remembered for as long as the files' sizes and times stay the same."""
    states = [(str(file), file.stat()) for file in files_in(path.resolve())]
    state = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in states]
    question = json.dumps([kind, state]).encode()
    return remembered(_CHECKSUM_CACHE, question, lambda: checksum(path, kind))


def _require_downloadable(dataset: str, settings: Settings) -> None:
    if settings["data_dir"] and not (folder := Path(settings["data_dir"]).expanduser()).is_dir():
        raise not_at_hand(dataset, f"the folder {folder.resolve()} does not exist")
    if not settings["download"] or not settings["datasets"][dataset].get("downloads"):
        raise not_at_hand(dataset, "it is not to be downloaded")
