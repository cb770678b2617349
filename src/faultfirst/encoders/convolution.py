"""Convolutions as matrix products that never multiply padding.

On a small image, most of a network's maps are a few pixels wide, and most kernel taps fall outside
them. Maps are rows × height × width × channels, and padding is half the kernel.
"""

from collections.abc import Iterator
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from faultfirst.core.arrays import Floats


class _Span(NamedTuple):
    """Neighbouring outputs along one axis whose kernels keep the same taps."""

    outputs: slice
    inputs: slice
    taps: range


class Convolution:
    def __init__(self, kernel: Floats, bias: Floats, stride: int) -> None:
        """`kernel` is height × width × input channels × output channels, and square."""
        self._kernel, self._bias, self._stride = kernel, bias, stride
        self._matrices: dict[tuple[range, range], Floats] = {}

    def __call__(self, maps: Floats) -> Floats:
        side, stride = len(self._kernel), self._stride
        down, across = (list(_spans(size, side, stride)) for size in maps.shape[1:3])
        if len(down) == len(across) == 1:
            return self._region(maps, down[0], across[0])
        shape = (len(maps), down[-1].outputs.stop, across[-1].outputs.stop, len(self._bias))
        result = np.empty(shape, np.float32)
        for rows, columns in product(down, across):
            result[:, rows.outputs, columns.outputs] = self._region(maps, rows, columns)
        return result

    def _region(self, maps: Floats, rows: _Span, columns: _Span) -> Floats:
        window = (len(rows.taps), len(columns.taps))
        windows = sliding_window_view(maps[:, rows.inputs, columns.inputs], window, axis=(1, 2))
        windows = windows[:, :: self._stride, :: self._stride].transpose(0, 1, 2, 4, 5, 3)
        matrix = self._matrix(rows.taps, columns.taps)
        result = windows.reshape(-1, len(matrix)) @ matrix
        result += self._bias
        return result.reshape(*windows.shape[:3], -1)

    def _matrix(self, rows: range, columns: range) -> Floats:
        if (rows, columns) not in self._matrices:
            kept = self._kernel[rows.start : rows.stop, columns.start : columns.stop]
            self._matrices[rows, columns] = kept.reshape(-1, len(self._bias))
        return self._matrices[rows, columns]


def _spans(size: int, side: int, stride: int) -> Iterator[_Span]:
    reach = side // 2

    def taps_inside(output: int) -> range:
        corner = output * stride - reach
        return range(max(0, -corner), min(side, size - corner))

    for taps, group in groupby(range(-(-size // stride)), taps_inside):
        outputs = list(group)
        first, last = (output * stride - reach for output in (outputs[0], outputs[-1]))
        inputs = slice(first + taps.start, last + taps.stop)
        yield _Span(slice(outputs[0], outputs[-1] + 1), inputs, taps)
