"""Fixed features of an image's layout: where its edges, textures, light and colours are.

DINOv2 learnt from photographs and overlooks the fine differences between small, aligned images,
such as a shirt's and a pullover's. These features see them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultfirst.core.arrays import Floats, Images

SIDE = 28
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_COSINES = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
# The eight 3 × 3 cosine patterns that ignore brightness.
_FILTERS = np.kron(_COSINES, _COSINES)[1:].T.astype(np.float32)
_FLAT_CONTRAST = 0.01


def local_patterns(images: Images) -> Floats:
    """1,078 values for each RGB image of `SIDE` × `SIDE` pixels."""
    pixels = images.astype(np.float32) / 255
    grey = pixels @ _LUMA
    tints = (pixels[..., [0, 2]] - grey[..., None]).transpose(0, 3, 1, 2)
    parts = [
        np.sqrt(_pooled(_responses(grey), cells=7, reach=1)),
        0.35 * _pooled(np.sqrt(grey), cells=14, reach=0.75),
        _pooled(tints, cells=7, reach=1),
    ]
    return np.concatenate([part.reshape(len(images), -1) for part in parts], axis=1)


def _responses(grey: Floats) -> Floats:
    """Sixteen maps: each filter's positive and negative response, at equal local contrast."""
    padded = np.pad(grey, ((0, 0), (1, 1), (1, 1)), mode="edge")
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2)).reshape(len(grey), -1, 9)
    responses = windows @ _FILTERS
    responses /= np.sqrt((responses**2).sum(axis=2, keepdims=True) + _FLAT_CONTRAST)
    maps = responses.transpose(0, 2, 1).reshape(len(grey), -1, SIDE, SIDE)
    return np.maximum(np.concatenate([maps, -maps], axis=1), 0)


def _pooled(maps: Floats, *, cells: int, reach: float) -> Floats:
    """Weighted means around the centres of a grid, so that a small shift changes little."""
    step = SIDE / cells
    centres = (np.arange(cells) + 0.5) * step - 0.5
    weights = np.maximum(0, 1 - np.abs(np.arange(SIDE) - centres[:, None]) / (reach * step))
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return weights @ maps @ weights.T
