"""What `estimate` and `compare` do alike with labels and with their folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, some_of
from faultfirst.files.labels.known import KnownLabels
from faultfirst.files.labels.voting import read_ballots
from faultfirst.files.results.audit_folder import LIVE_SHEET, AuditFolder


def labels_of(pool: Pool, given: Any) -> KnownLabels:
    """`given` are the labels that the pool was gathered with."""
    known = KnownLabels(pool.ids, pool.classes, pool.task, pool.labels, np.zeros(len(pool), bool))
    return known.seen_in(read_ballots(given, task=pool.task))


def with_sheets(
    known: KnownLabels, folder: AuditFolder, remarks: Remarks, given: Iterable[Path] = ()
) -> KnownLabels:
    """Add the sheets' labels, which overrule older ones. A sheet also given by name counts once."""
    if folder.copies:
        remarks.note(f"The labels in {some_of([x.name for x in folder.copies])} count too.")
    files = [file for file in given if file.exists()]
    unread = [x for x in folder.filled_sheets if not any(map(x.samefile, files))]
    known = known.with_ballots([folder.ballots[x] for x in unread if x.name != LIVE_SHEET], remarks)
    live = folder.ballots.get(folder.path / LIVE_SHEET)
    return known.with_last_word(live, remarks) if live and live.votes else known


def warn_if_trained_on(pool: Pool, remarks: Remarks) -> None:
    if pool.seen_in_training is not None:
        remarks.warn(
            "The network was trained on some of these inputs, so it is more accurate on them than "
            "on new ones. Leave them out."
        )


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
