"""The ops of an ML program. Parameters are named as in Apple's MIL reference."""

from functools import partial
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.runtimes.coreml import arithmetic, functions, shaping
from faultfirst.runtimes.coreml.arithmetic import affine, apply, clip, floats, negate, reduce
from faultfirst.runtimes.coreml.graph import UnsupportedError, Value, known
from faultfirst.runtimes.coreml.program_layers import LAYER_OPS, Op
from faultfirst.runtimes.coreml.program_values import along, integers


def _reshape(x: Value, shape: Value) -> Value:
    sizes = integers(shape)
    return shaping.reshape(
        x, [size or x.shape[axis - len(sizes)] for axis, size in enumerate(sizes)]
    )


def _slice_by_index(
    x: Value,
    begin: Value,
    end: Value,
    stride: Any = None,
    begin_mask: Any = None,
    end_mask: Any = None,
    squeeze_mask: Any = None,
) -> Value:
    return shaping.strided_slice(
        x, *map(integers, (begin, end, stride, begin_mask, end_mask, squeeze_mask))
    )


def _slice_by_size(x: Value, begin: Value, size: Value) -> Value:
    for axis, (start, length) in enumerate(zip(integers(begin), integers(size), strict=True)):
        start %= x.shape[axis]
        x = shaping.slice_along(x, axis, slice(start, None if length < 0 else start + length))
    return x


def _split(x: Value, axis: Any, num_splits: Any = None, split_sizes: Any = None) -> list[Value]:
    sizes = integers(split_sizes) or [x.shape[int(axis)] // int(num_splits)] * int(num_splits)
    return shaping.split(x, sizes, int(axis))


def _concat(values: list[Value], axis: Any, interleave: Any = 0) -> Value:
    if interleave:
        raise UnsupportedError("it interleaves")
    return shaping.concat(values, int(axis))


def _gather(x: Value, indices: Value, axis: Any = 0, batch_dims: Any = 0, **_: Any) -> Value:
    if batch_dims:
        raise UnsupportedError("it has batch dimensions")
    return shaping.gather(x, indices, int(axis))


def _cast(x: Value, dtype: str) -> Value:
    if dtype == "bool":
        return negate(negate(x))
    return arithmetic.truncate(x) if "int" in dtype else x


def _quantize(
    input: Value, scale: Array, output_dtype: str, zero_point: Any = 0, axis: Any = 0
) -> Value:
    limits = np.iinfo(output_dtype)
    steps = apply("Round", apply("Div", input, along(scale, axis, input.ndim)))
    return clip(
        apply("Add", steps, along(floats(zero_point), axis, input.ndim)), limits.min, limits.max
    )


def _dequantize(input: Value, scale: Array, zero_point: Any = 0, axis: Any = 0) -> Value:
    steps = apply("Sub", input, along(floats(zero_point), axis, input.ndim))
    return apply("Mul", steps, along(scale, axis, input.ndim))


def _reduction(function: Op) -> Op:
    return lambda x, axes=None, keep_dims=0: function(x, integers(axes) or None, bool(keep_dims))


def _unary(op: str) -> Op:
    return lambda x: apply(op, x)


def _binary(op: str) -> Op:
    return lambda x, y: apply(op, x, y)


_UNARY = (
    "abs", "ceil", "cos", "erf", "exp", "floor", "relu", "round", "sigmoid", "sign", "sin",
    "softplus", "sqrt", "tanh",
)  # fmt: skip
_BINARY = {
    "add": "Add", "sub": "Sub", "mul": "Mul", "real_div": "Div", "pow": "Pow", "maximum": "Max",
    "minimum": "Min", "logical_or": "Max", "logical_and": "Min", "equal": "Equal", "less": "Less",
    "less_equal": "LessOrEqual", "greater": "Greater", "greater_equal": "GreaterOrEqual",
}  # fmt: skip

OPS: dict[str, Op] = {
    **LAYER_OPS,
    **{name: _unary(name.title()) for name in _UNARY},
    **{name: _binary(op) for name, op in _BINARY.items()},
    **{
        f"reduce_{name}": _reduction(partial(reduce, f"Reduce{name.title()}"))
        for name in ("max", "mean", "min", "prod", "sum")
    },
    "reduce_sum_square": _reduction(functions.sum_of_squares),
    "reduce_log_sum_exp": _reduction(functions.log_sum_exp),
    "reduce_l2_norm": _reduction(functions.euclidean_norm),
    "identity": lambda x: x,
    "cast": _cast,
    "log": lambda x, epsilon=0: apply("Log", apply("Add", x, epsilon)),
    "rsqrt": functions.inverse_root,
    "inverse": lambda x, epsilon: apply("Div", 1, apply("Add", x, epsilon)),
    "square": lambda x: apply("Mul", x, x),
    "floor_div": functions.floor_divide,
    "mod": functions.modulo,
    "not_equal": lambda x, y: negate(apply("Equal", x, y)),
    "logical_not": lambda x: negate(x),
    "select": lambda cond, a, b: apply("Where", cond, a, b),
    "clip": lambda x, alpha, beta: clip(x, alpha, beta),
    "threshold": lambda x, alpha: apply("Max", x, alpha),
    "relu6": lambda x: clip(x, 0, 6),
    "leaky_relu": lambda x, alpha: functions.leaky_relu(x, alpha),
    "prelu": lambda x, alpha: functions.leaky_relu(x, along(alpha, 1, x.ndim)),
    "clamped_relu": lambda x, alpha, beta: apply("Min", functions.leaky_relu(x, alpha), beta),
    "thresholded_relu": lambda x, alpha: functions.thresholded_relu(x, alpha),
    "linear_activation": lambda x, alpha, beta=0: affine(x, alpha, beta),
    "silu": lambda x: apply("Mul", x, apply("Sigmoid", x)),
    "elu": functions.elu,
    "gelu": functions.gelu,
    "sigmoid_hard": functions.hard_sigmoid,
    "scaled_tanh": functions.scaled_tanh,
    "softsign": functions.softsign,
    "softmax": lambda x, axis: arithmetic.softmax(x, int(axis)),
    "quantize": _quantize,
    "dequantize": _dequantize,
    "shape": lambda x: floats(x.shape),
    "fill": lambda shape, value: arithmetic.broadcast(value, integers(shape)),
    "fill_like": lambda ref_tensor, value: arithmetic.broadcast(value, ref_tensor.shape),
    "range_1d": lambda start, end, step: floats(
        np.arange(*(known(each, "range").item() for each in (start, end, step)))
    ),
    "reshape": _reshape,
    "flatten2d": lambda x, axis: shaping.reshape(x, (int(np.prod(x.shape[: int(axis)])), -1)),
    "expand_dims": lambda x, axes: shaping.expand_dims(x, integers(axes)),
    "squeeze": lambda x, axes=None: shaping.squeeze(x, integers(axes) or None),
    "transpose": lambda x, perm: shaping.transpose(x, integers(perm)),
    "reverse": lambda x, axes=None: shaping.reverse(x, integers(axes) or range(x.ndim)),
    "tile": lambda x, reps: shaping.tile(x, integers(reps)),
    "pad": lambda x, pad, mode, constant_val=0: shaping.pad(
        x, integers(pad), mode.replace("replicate", "edge"), constant_val
    ),
    "concat": _concat,
    "stack": lambda values, axis: shaping.stack(values, int(axis)),
    "split": _split,
    "slice_by_index": _slice_by_index,
    "slice_by_size": _slice_by_size,
    "gather": _gather,
    "scatter": lambda data, indices, updates, axis, mode, **_: functions.scatter(
        data, indices, updates, int(axis), mode
    ),
    # A list is a dictionary from position to element.
    "make_list": lambda **_: {},
    "list_write": lambda ls, index, value: ls | {integers(index)[0]: value},
    "list_read": lambda ls, index: ls[integers(index)[0]],
    "list_scatter": lambda ls, indices, value: (
        ls | dict(zip(integers(indices), shaping.unstack(value), strict=True))
    ),
    "list_gather": lambda ls, indices: shaping.stack([ls[index] for index in integers(indices)]),
    "classify": lambda probabilities, classes: [probabilities, probabilities],
}
