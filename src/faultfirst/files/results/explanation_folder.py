"""The files that `explain` writes, and their columns."""

from collections.abc import Sequence
from pathlib import Path

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.results.destinations import check_destination, check_holds_no_additions

PAGE_FILE = "report.html"
RECORD_FILE = "explanation.json"
COLUMNS = {
    "slices.csv": (
        *("slice", "description", "inputs", "flips", "flip_rate", "rest_flip_rate", "kind"),
        *("p_value", "layer", "accuracy_change", "accuracy_change_low", "accuracy_change_high"),
    ),
    "members.csv": ("slice", "id"),
    "layers.csv": (
        *("layer", "op", "position", "blame", "own_error", "inherited_error", "cause", "clipped"),
        *("calibrated_low", "calibrated_high", "seen_low", "seen_high"),
    ),
    "calibration.csv": ("id",),
    "to_label.csv": ("slice", "id"),
}


def check_explanation_folder(folder: Path, being_read: Sequence[Path]) -> None:
    for name in (*COLUMNS, PAGE_FILE, RECORD_FILE):
        check_destination(folder / name, being_read)
    for name, columns in COLUMNS.items():
        check_holds_no_additions(folder / name, columns.__contains__)
    if (folder / PAGE_FILE).exists() and not (folder / RECORD_FILE).exists():
        raise FaultfirstError(
            f"{folder / PAGE_FILE} is another command's page, and would be lost. Give another "
            f"--out, such as {folder / 'explain'}."
        )
