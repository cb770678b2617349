"""Unpacks a bundle into the folder --out."""

from pathlib import Path

from faultfirst.study.bundle import read_bundle
from scripts.step import run


def main(bundle: Path, *, out: Path) -> None:
    read_bundle(bundle).unpack(out)


if __name__ == "__main__":
    run(main)
