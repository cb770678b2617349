"""From rows as they are stored to what the study's networks take."""

import numpy as np

from faultfirst.core.arrays import Array


def network_inputs(rows: Array) -> Array:
    """Stored images become float32 in [0, 1]. Token ids stay as they are."""
    return rows.astype(np.float32) / 255 if rows.dtype == np.uint8 else np.asarray(rows)
