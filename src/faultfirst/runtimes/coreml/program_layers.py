"""The ops of an ML program that are whole layers: convolution, attention, LSTM and the like."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.runtimes.coreml import arithmetic, functions, shaping, spatial
from faultfirst.runtimes.coreml.arithmetic import affine, apply, dense
from faultfirst.runtimes.coreml.graph import UnsupportedError, Value, known
from faultfirst.runtimes.coreml.program_values import along, integers
from faultfirst.runtimes.coreml.recurrent import Lstm, both_ways

Op = Callable[..., Any]

_RECURRENT_ACTIVATIONS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}


def _window(
    x: Value, kernel: Any, strides: Any, pad_type: str, pad: Any, dilations: Any = None
) -> spatial.Window:
    if len(kernel) != 2:
        raise UnsupportedError(f"it slides over {len(kernel)} axes")
    pads = integers(pad) if pad_type == "custom" else [0] * 4
    window = spatial.Window(kernel, integers(strides), integers(dilations) or [1, 1], pads)
    return (
        window.padded_to_same(x, extra_at_end=pad_type == "same") if "same" in pad_type else window
    )


def _over_lines(op: Op) -> Op:
    """Let an op on images also take (batch, channels, length), as an image one pixel wide."""
    widened = {"strides": [1], "dilations": [1], "kernel_sizes": [1], "pad": [0, 0]}

    def either(x: Value, **given: Any) -> Value:
        if x.ndim != 3:
            return op(x, **given)
        given |= {
            name: np.append(given[name], more) for name, more in widened.items() if name in given
        }
        if "weight" in given:
            given["weight"] = shaping.expand_dims(given["weight"], [3])
        return shaping.squeeze(op(shaping.expand_dims(x, [3]), **given), [3])

    return either


def _conv(
    x: Value,
    weight: Value,
    strides: Any,
    pad_type: str,
    dilations: Any,
    groups: Any,
    pad: Any = None,
    bias: Any = None,
) -> Value:
    window = _window(x, weight.shape[2:], strides, pad_type, pad, dilations)
    return spatial.convolve(x, known(weight, "kernel"), bias, window, int(groups))


def _pool(
    average: bool,
    x: Value,
    kernel_sizes: Any,
    strides: Any,
    pad_type: str,
    pad: Any = None,
    ceil_mode: Any = 0,
    exclude_padding_from_average: Any = 0,
) -> Value:
    window = _window(x, integers(kernel_sizes), strides, pad_type, pad)
    count_padding = not exclude_padding_from_average
    return spatial.pool(
        x, window, average=average, count_padding=count_padding, round_up=bool(ceil_mode)
    )


def _upsample(x: Value, scale_factor_height: Array, scale_factor_width: Array) -> Value:
    if scale_factor_height % 1 or scale_factor_width % 1:
        raise UnsupportedError("its factor is not whole")
    return spatial.repeat_pixels(x, [int(scale_factor_height), int(scale_factor_width)])


def _batch_norm(
    x: Value, mean: Array, variance: Array, epsilon: Any, gamma: Any = 1, beta: Any = 0
) -> Value:
    scale = gamma / np.sqrt(variance + epsilon)
    if x.ndim == 4:
        return spatial.scale_channels(x, scale, beta - mean * scale)
    return affine(x, along(scale, 1, x.ndim), along(beta - mean * scale, 1, x.ndim))


def _layer_norm(x: Value, axes: Any, epsilon: Any, gamma: Any = None, beta: Any = None) -> Value:
    over = [axis % x.ndim for axis in integers(axes)]
    shape = [size if axis in over else 1 for axis, size in enumerate(x.shape)]
    scale, shift = (
        default if each is None else each.reshape(shape)
        for each, default in ((gamma, 1), (beta, 0))
    )
    return affine(functions.standardise(x, over, epsilon), scale, shift)


def _matmul(x: Value, y: Value, transpose_x: Any = 0, transpose_y: Any = 0) -> Value:
    swap = shaping.swap_last_axes
    return arithmetic.matmul(swap(x) if transpose_x else x, swap(y) if transpose_y else y)


def _attention(query: Value, key: Value, value: Value, attn_mask: Value | None = None) -> Value:
    """`attn_mask` is additive here; the tracer converts a boolean one."""
    scores = affine(
        _matmul(query, key, transpose_y=1),
        query.shape[-1] ** -0.5,
        0 if attn_mask is None else attn_mask,
    )
    return _matmul(arithmetic.softmax(scores, -1), value)


def _lstm(
    x: Value, initial_h: Value, initial_c: Value, direction: str, output_sequence: Any, **p: Any
) -> list[Value]:
    names = [p[key] for key in ("recurrent_activation", "cell_activation", "activation")]
    if "peephole" in p or "clip" in p or not set(names) <= set(_RECURRENT_ACTIVATIONS):
        raise UnsupportedError("it has peepholes, clipping or an unusual activation")
    activations = [partial(apply, _RECURRENT_ACTIVATIONS[name]) for name in names]

    def run(suffix: str, backwards: bool, state: Value, cell: Value) -> list[Value]:
        weights = p[f"weight_ih{suffix}"], p[f"weight_hh{suffix}"], p.get(f"bias{suffix}")
        return Lstm(*weights, activations, None, backwards).run(
            x, state, cell, bool(output_sequence)
        )

    if direction != "bidirectional":
        return run("", direction == "reverse", initial_h, initial_c)
    states, cells = (
        shaping.split(each, [each.shape[1] // 2] * 2, 1) for each in (initial_h, initial_c)
    )
    there, back = run("", False, states[0], cells[0]), run("_back", True, states[1], cells[1])
    return [both_ways(there, back), *(shaping.concat([there[i], back[i]], 1) for i in (1, 2))]


LAYER_OPS: dict[str, Op] = {
    "linear": lambda x, weight, bias=None: dense(x, known(weight, "weight"), bias),
    "matmul": _matmul,
    "scaled_dot_product_attention": _attention,
    "lstm": _lstm,
    "conv": _over_lines(_conv),
    "avg_pool": _over_lines(partial(_pool, True)),
    "max_pool": _over_lines(partial(_pool, False)),
    "upsample_nearest_neighbor": _upsample,
    "batch_norm": _batch_norm,
    "layer_norm": _layer_norm,
    "local_response_norm": lambda x, size, alpha, beta, k: spatial.normalise_locally(
        x, int(size), float(alpha), float(beta), float(k)
    ),
}
