"""Packs the predictions, labels and embeddings in --work of the subjects that the settings select.

The settings are the config as JSON, with its scale applied.
"""

from pathlib import Path

from faultfirst.files.storage import atomic_path, read_json
from faultfirst.study.bundle import write_bundle
from scripts.step import commit, run


def main(settings: Path, *, work: str, out: Path) -> None:
    with atomic_path(out) as partial:
        write_bundle(partial, work, read_json(settings), commit())


if __name__ == "__main__":
    run(main)
