"""Writes a bundle that is small enough to commit: rounded predictions, labels and rankings."""

import json
import zipfile
from pathlib import Path

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.files.storage import read_array, read_json
from faultfirst.study.bundle import MANIFEST, SMALL_FORMAT_VERSION, manifest_of
from faultfirst.study.plan.subjects import Settings
from faultfirst.study.plan.work import small_bundle_files

_SIGNIFICANT_BITS = 16


def write_small_bundle(path: Path, work: str, settings: Settings, commit: str) -> None:
    manifest = manifest_of(settings) | {"format_version": SMALL_FORMAT_VERSION, "commit": commit}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
        for file in map(Path, small_bundle_files(work, settings)):
            name = file.relative_to(work)
            match name.parts[0], name.suffix:
                case "predictions", ".npy":
                    with archive.open(name.as_posix(), "w", force_zip64=True) as member:
                        np.save(member, rounded(read_array(file)), allow_pickle=False)
                case "rankings", ".json":
                    # The maker's seconds would stand beside those of another machine.
                    facts = read_json(file)
                    runs = [run | {"seconds": {}} for run in facts["runs"]]
                    untimed = facts | {"runs": runs, "feature_seconds": 0}
                    archive.writestr(name.as_posix(), json.dumps(untimed))
                case _:
                    archive.write(file, name)


def rounded(probabilities: Floats) -> Floats:
    """With each last byte zero, which packs to nothing. A row whose answer would change is kept."""
    fractions, exponents = np.frexp(probabilities)
    coarse = np.ldexp(
        np.rint(np.ldexp(fractions, _SIGNIFICANT_BITS)), exponents - _SIGNIFICANT_BITS
    )
    answers_alike = coarse.argmax(axis=1) == probabilities.argmax(axis=1)
    return np.where(answers_alike[:, None], coarse, probabilities)
