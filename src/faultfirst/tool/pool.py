"""All that is known about a user's inputs, one row each."""

from dataclasses import dataclass
from typing import Any

from faultfirst.arrays import Bools, Floats, Ints
from faultfirst.inputs.base import Inputs
from faultfirst.inputs.classes import Classes
from faultfirst.inputs.ids import Ids
from faultfirst.inputs.remarks import Remarks


@dataclass(frozen=True, kw_only=True)
class Pool:
    ids: Ids
    classes: Classes
    compressed: Floats
    original: Floats | None
    embeddings: Floats | None
    labels: Ints
    seen_in_training: Bools | None
    inputs: Inputs | None
    input_rows: Ints  # Where each row is in `inputs`, which may hold more.
    skipped: dict[str, str]  # Why an input has no row, by id.
    remarks: Remarks
    record: dict[str, Any]  # What was read, and how.

    def previews(self, rows: Ints) -> list[dict[str, str]]:
        """For a page: each row's "image" as a data URI or its "text", if the inputs are known."""
        from faultfirst.tool.previews import previews

        if self.inputs is None:
            return [{} for _ in rows]
        return previews(self.inputs, self.input_rows[rows])
