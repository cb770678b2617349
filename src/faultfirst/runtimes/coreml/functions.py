"""Functions that both kinds of CoreML model have, built from simpler ops."""

import math
from collections.abc import Sequence

from faultfirst.runtimes.coreml import shaping
from faultfirst.runtimes.coreml.arithmetic import Operand, affine, apply, clip, reduce
from faultfirst.runtimes.coreml.graph import UnsupportedError, Value


def leaky_relu(x: Value, slope: Operand) -> Value:
    return apply("Add", apply("Relu", x), apply("Mul", apply("Min", x, 0), slope))


def thresholded_relu(x: Value, threshold: Operand) -> Value:
    return apply("Mul", x, apply("GreaterOrEqual", x, threshold))


def elu(x: Value, alpha: float) -> Value:
    return apply("Add", apply("Relu", x), affine(apply("Exp", apply("Min", x, 0)), alpha, -alpha))


def hard_sigmoid(x: Value, alpha: Operand, beta: Operand) -> Value:
    return clip(affine(x, alpha, beta), 0, 1)


def scaled_tanh(x: Value, alpha: Operand, beta: Operand) -> Value:
    return apply("Mul", apply("Tanh", apply("Mul", x, beta)), alpha)


def softsign(x: Value) -> Value:
    return apply("Div", x, apply("Add", apply("Abs", x), 1))


def gelu(x: Value, mode: str) -> Value:
    if mode == "SIGMOID_APPROXIMATION":
        return apply("Mul", x, apply("Sigmoid", apply("Mul", x, 1.702)))
    if mode == "TANH_APPROXIMATION":
        cubic = apply("Mul", x, affine(apply("Mul", x, x), 0.044715, 1))
        curve = apply("Tanh", apply("Mul", cubic, math.sqrt(2 / math.pi)))
    else:
        curve = apply("Erf", apply("Mul", x, math.sqrt(0.5)))
    return apply("Mul", x, affine(curve, 0.5, 0.5))


def inverse_root(x: Value, epsilon: Operand) -> Value:
    return apply("Div", 1, apply("Sqrt", apply("Add", x, epsilon)))


def floor_divide(x: Value, y: Value) -> Value:
    return apply("Floor", apply("Div", x, y))


def modulo(x: Value, y: Value) -> Value:
    return apply("Sub", x, apply("Mul", floor_divide(x, y), y))


def sum_of_squares(x: Value, axes: Sequence[int] | None, keep_dims: bool) -> Value:
    return reduce("ReduceSum", apply("Mul", x, x), axes, keep_dims)


def euclidean_norm(x: Value, axes: Sequence[int] | None, keep_dims: bool) -> Value:
    return apply("Sqrt", sum_of_squares(x, axes, keep_dims))


def log_sum_exp(x: Value, axes: Sequence[int] | None, keep_dims: bool) -> Value:
    shifted = apply("Sub", x, reduce("ReduceMax", x, axes, True))
    total = reduce("ReduceSum", apply("Exp", shifted), axes, keep_dims)
    return apply("Add", apply("Log", total), reduce("ReduceMax", x, axes, keep_dims))


def scatter(x: Value, indices: Value, updates: Value, axis: int, mode: str) -> Value:
    if axis or mode not in ("update", "add"):
        raise UnsupportedError("it does more than replace rows or add to them")
    if mode == "add":
        return shaping.scatter(x, indices, updates, lambda old, new: apply("Add", new, old))
    return shaping.scatter(x, indices, updates, lambda old, new: new)


def standardise(x: Value, axes: Sequence[int], epsilon: Operand) -> Value:
    centred = apply("Sub", x, reduce("ReduceMean", x, axes, True))
    variance = reduce("ReduceMean", apply("Mul", centred, centred), axes, True)
    return apply("Mul", centred, inverse_root(variance, epsilon))
