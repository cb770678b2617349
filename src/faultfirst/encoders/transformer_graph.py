"""Builds a transformer's ONNX graph straight from its weights.

Matrix products can use 8-bit integers with one scale a token, so that an input's result does not
depend on the rest of its batch.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from faultfirst.core.arrays import Array

# Without VNNI, x86 adds two 8-bit products in 16 bits. Weights within ±63 cannot overflow that.
LARGEST_WEIGHT = 63
CONTRIB = "com.microsoft"
Operand = tuple[str, str]


class TransformerGraph:
    def __init__(self, weights: Mapping[str, Array], quantized: bool) -> None:
        self.weights = weights
        self.quantized = quantized
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node and return its output's name. An input that is no name is a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def attend(
        self, asking: Operand, answering: Operand, layers: Sequence[str], width: int, heads: int
    ) -> str:
        """`layers` names the query's, the key's and the value's."""

        def by_head(values: str, order: list[int]) -> str:
            return self.add("Transpose", self.add("Reshape", values, [0, 0, heads, -1]), perm=order)

        query = by_head(self.dense(asking, layers[0], (width / heads) ** -0.5), [0, 2, 1, 3])
        key = by_head(self.dense(answering, layers[1]), [0, 2, 3, 1])
        value = by_head(self.dense(answering, layers[2]), [0, 2, 1, 3])
        attention = self.add("Softmax", self.add("MatMul", query, key))
        mixed = self.add("Transpose", self.add("MatMul", attention, value), perm=[0, 2, 1, 3])
        return self.add("Reshape", mixed, [0, 0, width])

    def norm(self, tokens: str, name: str) -> str:
        return self.add("LayerNormalization", tokens, *self.layer(name), epsilon=1e-6)

    def operand(self, tokens: str) -> Operand:
        """Tokens ready for `dense`: when quantized, 8-bit values and each token's scale."""
        if not self.quantized:
            return tokens, ""
        largest = self.add("ReduceMax", self.add("Abs", tokens), [-1])
        scale = self.add("Add", largest, np.float32(1e-12))
        unit = self.add("Mul", tokens, self.add("Reciprocal", scale))
        return self.add("QuantizeLinear", unit, np.float32(1 / 127), np.uint8(128)), scale

    def dense(self, operand: Operand, name: str, gain: Any = 1.0) -> str:
        values, scale = operand
        kernel, bias = self.layer(name)
        kernel, bias = kernel.T * gain, bias * gain
        if not scale:
            return self.add("Add", self.add("MatMul", values, kernel), bias)
        steps = np.maximum(np.abs(kernel).max(axis=0), 1e-12) / LARGEST_WEIGHT
        integers = np.rint(kernel / steps).astype(np.int8)
        product = self.add(
            "MatMulIntegerToFloat",
            *(values, integers, np.float32(1 / 127), steps, np.uint8(128)),
            domain=CONTRIB,
        )
        return self.add("Add", self.add("Mul", product, scale), bias)

    def layer(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def serialize(self, title: str, name: str, shape: list[str | int], output: str) -> bytes:
        """`name` and `shape` are the input's."""
        given = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        pooled = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, title, [given], [pooled], self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def resized_positions(positions: Array, grid: int) -> Array:
    """Sample the learnt grid of position vectors at the centres of a coarser one."""
    learnt = round(len(positions) ** 0.5)
    centres = (np.arange(grid) + 0.5) * learnt / grid - 0.5
    distance = np.abs(centres[:, None] - np.arange(learnt))
    near = (1.25 * distance - 2.25) * distance**2 + 1  # torch's bicubic kernel
    far = -0.75 * (((distance - 5) * distance + 8) * distance - 4)
    taps = np.where(distance <= 1, near, np.where(distance < 2, far, 0))
    square = positions.reshape(learnt, learnt, -1)
    resized = np.einsum("ai,bj,ijc->abc", taps, taps, square, optimize=True)
    return resized.reshape(grid**2, -1).astype(np.float32)
