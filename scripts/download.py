"""Fetches one of a dataset's files, or the rest of it. --checksum reads `kind:digits`."""

from pathlib import Path

from faultfirst.study.datasets.download import download
from scripts.step import run


def main(dataset: str, *, url: str, checksum: str, out: Path) -> None:
    download(dataset, url, out, checksum)


if __name__ == "__main__":
    run(main)
