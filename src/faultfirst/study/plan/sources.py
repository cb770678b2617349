"""Decides where each dataset comes from, and identifies its content."""

import json
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from faultfirst.core.errors import FaultfirstError
from faultfirst.study.datasets.checksums import checksum, files_in, kind_of
from faultfirst.study.datasets.layouts import SYSTEM_FOLDERS, find_dataset, layouts_of
from faultfirst.study.plan.memo import remembered
from faultfirst.study.plan.settings import Settings

_CHECKSUM_CACHE = Path(".snakemake/checksums")
_PROBE_SECONDS = 10


@dataclass(frozen=True)
class Source:
    reader: str
    paths: list[Path]
    checksums: list[str]
    is_download: bool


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
    layout, folder = found or (layouts_of(dataset)[0], download_folder)
    checksums = []
    for name in layout.names:
        official = downloads.get(name, {}).get("checksum", "sha256:")
        checksums.append(known_checksum(folder / name, kind_of(official)) if found else official)
    paths = [folder / name for name in layout.names]
    return Source(layout.reader, paths, checksums, is_download=folder == download_folder)


def known_checksum(path: Path, kind: str = "sha256") -> str:
    """`checksum`, remembered for as long as the files' sizes and times stay the same."""
    states = [(str(file), file.stat()) for file in files_in(path.resolve())]
    state = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in states]
    question = json.dumps([kind, state]).encode()
    return remembered(_CHECKSUM_CACHE, question, lambda: checksum(path, kind))


def require_obtainable(dataset: str, settings: Settings) -> None:
    """Refuse a dataset that is not on disk and cannot be downloaded either."""
    data_dir = settings["data_dir"]
    downloads = list(settings["datasets"][dataset].get("downloads", {}).values())
    if data_dir and not Path(data_dir).expanduser().is_dir():
        obstacle = f"the folder {Path(data_dir).resolve()} does not exist"
    elif not settings["download"] or not downloads:
        obstacle = "it is not to be downloaded"
    elif reason := _why_unreachable(downloads[0]["url"]):
        obstacle = f"{downloads[0]['url']} cannot be reached ({reason})"
    else:
        return
    forms = "".join(f"\n  - {', '.join(layout.names)}" for layout in layouts_of(dataset))
    raise FaultfirstError(
        f"The dataset '{dataset}' is not in data_dir ({data_dir or 'not set'}), and {obstacle}. "
        "Leave its subjects out with `--config subjects=PATTERN`, or pass "
        f"`--config data_dir=FOLDER` with one of these in the folder:{forms}"
    )


def _why_unreachable(url: str) -> str | None:
    request = urllib.request.Request(url, headers={"User-Agent": "faultfirst"})
    try:
        urllib.request.urlopen(request, timeout=_PROBE_SECONDS).close()
    except OSError as error:
        return str(error.reason if isinstance(error, urllib.error.URLError) else error)
    return None
