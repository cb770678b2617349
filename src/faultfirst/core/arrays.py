"""Names for the array types that recur."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Images = NDArray[np.uint8]  # (rows, height, width, channels), 0-255
