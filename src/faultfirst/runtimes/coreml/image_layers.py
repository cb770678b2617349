"""The weightless `neuralnetwork` layers that work on (..., channels, height, width)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from faultfirst.runtimes.coreml import functions, shaping, spatial
from faultfirst.runtimes.coreml.arithmetic import (
    apply,
    reduce,
    softmax,
)
from faultfirst.runtimes.coreml.graph import UnsupportedError, Value
from faultfirst.runtimes.coreml.spec import option


def window(p: Any, x: Value, dilations: Any = ()) -> spatial.Window:
    plain = spatial.Window(
        list(p.kernelSize) or [3, 3], list(p.stride) or [1, 1], list(dilations) or [1, 1]
    )
    if p.HasField("same"):
        extra_at_end = option(p.same, "asymmetryMode") == "BOTTOM_RIGHT_HEAVY"
        return plain.padded_to_same(x, extra_at_end=extra_at_end)
    return spatial.Window(plain.kernel, plain.strides, plain.dilations, _borders(p.valid))


def _borders(p: Any) -> list[int]:
    edges = p.paddingAmounts.borderAmounts
    return [size for edge in edges for size in (edge.startEdgeSize, edge.endEdgeSize)] or [0] * 4


def _pooling(p: Any, x: Value) -> Value:
    if option(p, "type") == "L2":
        raise UnsupportedError("it is L2 pooling")
    average = option(p, "type") == "AVERAGE"
    if p.globalPooling:
        return reduce("ReduceMean" if average else "ReduceMax", x, (-2, -1), True)
    sliding, round_up = window(p, x), p.HasField("includeLastPixel")
    if round_up:
        pads = np.repeat(p.includeLastPixel.paddingAmounts or [0, 0], 2).tolist()
        sliding = spatial.Window(sliding.kernel, sliding.strides, pads=pads)
    count_padding = not p.avgPoolExcludePadding
    return spatial.pool(x, sliding, average=average, count_padding=count_padding, round_up=round_up)


def _padding(p: Any, x: Value) -> Value:
    modes = {"constant": "constant", "reflection": "reflect", "replication": "edge"}
    return shaping.pad(x, _borders(p), modes[p.WhichOneof("PaddingType")], p.constant.value)


def _crop(p: Any, x: Value, *reference: Value) -> Value:
    if reference:
        raise UnsupportedError("it crops to the size of another tensor")
    for axis, edge in enumerate(p.cropAmounts.borderAmounts, start=x.ndim - 2):
        x = shaping.slice_along(x, axis, slice(edge.startEdgeSize, -edge.endEdgeSize or None))
    return x


def _upsample(p: Any, x: Value) -> Value:
    if option(p, "mode") != "NN" or p.fractionalScalingFactor:
        raise UnsupportedError("it is not nearest-neighbour upsampling by a whole factor")
    return spatial.repeat_pixels(x, p.scalingFactor or (1, 1))


def _flatten(p: Any, x: Value) -> Value:
    if option(p, "mode") == "CHANNEL_LAST":
        x = shaping.transpose(x, [*range(x.ndim - 3), -2, -1, -3])
    return shaping.reshape(x, (*x.shape[:-3], -1, 1, 1))


def _reshape(p: Any, x: Value) -> Value:
    if option(p, "mode") == "CHANNEL_LAST" or len(p.targetShape) != 3:
        raise UnsupportedError("it reshapes channels last, or along the sequence")
    return shaping.reshape(x, (*x.shape[:-3], *p.targetShape))


def _permute(p: Any, x: Value) -> Value:
    """The four axes are sequence, channels, height and width: the batch axis stays put."""
    sequence, *image = ([0, 2, 3, 4][axis] for axis in p.axis or range(4))
    return shaping.transpose(x, [sequence, 1, *image])


def _slice(p: Any, x: Value) -> Value:
    axis = x.ndim - 3 + p.axis  # Channels, height or width.
    return shaping.slice_along(x, axis, slice(p.startIndex, p.endIndex, p.stride))


def _mean_variance(p: Any, x: Value) -> Value:
    axes = (-3, -2, -1) if p.acrossChannels else (-2, -1)
    if p.normalizeVariance:
        return functions.standardise(x, axes, p.epsilon or 1e-6)
    return apply("Sub", x, reduce("ReduceMean", x, axes, True))


IMAGE_LAYERS: dict[str, Callable[..., Value | list[Value]]] = {
    "softmax": lambda p, x: softmax(x, -3),
    "l2normalize": lambda p, x: apply(
        "Mul",
        x,
        functions.inverse_root(functions.sum_of_squares(x, (-3, -2, -1), True), p.epsilon or 1e-6),
    ),
    "lrn": lambda p, x: spatial.normalise_locally(x, p.localSize, p.alpha, p.beta, p.k or 1.0),
    "mvn": _mean_variance,
    "pooling": _pooling,
    "padding": _padding,
    "crop": _crop,
    "upsample": _upsample,
    "flatten": _flatten,
    "reshape": _reshape,
    "permute": _permute,
    "concat": lambda p, *xs: shaping.concat(xs, -5 if p.sequenceConcat else -3),
    "split": lambda p, x: shaping.split(x, [x.shape[-3] // p.nOutputs] * p.nOutputs, -3),
    "slice": _slice,
}
