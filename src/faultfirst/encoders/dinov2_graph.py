"""DINOv2-small as an ONNX graph, built straight from its weights, so torch is never needed.

Two things make it faster than an exported graph. Its matrix products use 8-bit integers, with one
scale a token, so that an image's result does not depend on the rest of its batch. And its last
block computes the class token alone.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from faultfirst.core.arrays import Array

PATCH, WIDTH, HEADS, BLOCKS = 14, 384, 6, 12
MIDDLE_BLOCK = 5
# Without VNNI, x86 adds two 8-bit products in 16 bits. Weights within ±63 cannot overflow that.
LARGEST_WEIGHT = 63
CONTRIB = "com.microsoft"


def build(weights: Mapping[str, Array], side: int, *, quantized: bool) -> bytes:
    """A model from `patches` (images × patches × 588) to the class and mean middle tokens."""
    graph = _Graph(weights, quantized)
    tokens = graph.embed("patches", side // PATCH)
    for block in range(BLOCKS - 1):
        tokens = graph.block(tokens, f"encoder.layer.{block}")
        if block == MIDDLE_BLOCK:
            middle = graph.add("ReduceMean", graph.norm(tokens, "layernorm"), [1])
    last = graph.block(tokens, f"encoder.layer.{BLOCKS - 1}", class_token_only=True)
    return graph.serialize(graph.add("Concat", graph.norm(last, "layernorm"), middle, axis=1))


class _Graph:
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

    def embed(self, patches: str, grid: int) -> str:
        kernel, bias = self.layer("embeddings.patch_embeddings.projection")
        positions = self.weights["embeddings.position_embeddings"][0]
        first = self.weights["embeddings.cls_token"][0] + positions[:1]
        offsets = np.concatenate([first, _resized_positions(positions[1:], grid) + bias])
        projected = self.add("MatMul", patches, kernel.transpose(2, 3, 1, 0).reshape(-1, WIDTH))
        return self.add("Add", self.add("Pad", projected, [0, 1, 0, 0, 0, 0]), offsets)

    def block(self, tokens: str, name: str, *, class_token_only: bool = False) -> str:
        asking = answering = self.operand(self.norm(tokens, f"{name}.norm1"))
        if class_token_only:
            tokens = self.add("Slice", tokens, [0], [1], [1])
            asking = self.operand(self.norm(tokens, f"{name}.norm1"))
        attended = self.attend(asking, answering, f"{name}.attention.attention")
        gain = self.weights[f"{name}.layer_scale1.lambda1"]
        update = self.dense(self.operand(attended), f"{name}.attention.output.dense", gain)
        tokens = self.add("Add", tokens, update)

        hidden = self.dense(self.operand(self.norm(tokens, f"{name}.norm2")), f"{name}.mlp.fc1")
        hidden = self.operand(self.add("Gelu", hidden))  # type: ignore[assignment]
        gain = self.weights[f"{name}.layer_scale2.lambda1"]
        return self.add("Add", tokens, self.dense(hidden, f"{name}.mlp.fc2", gain))  # type: ignore[arg-type]

    def attend(self, asking: tuple[str, str], answering: tuple[str, str], name: str) -> str:
        def by_head(values: str, order: list[int]) -> str:
            return self.add("Transpose", self.add("Reshape", values, [0, 0, HEADS, -1]), perm=order)

        query = by_head(self.dense(asking, f"{name}.query", (WIDTH / HEADS) ** -0.5), [0, 2, 1, 3])
        key = by_head(self.dense(answering, f"{name}.key"), [0, 2, 3, 1])
        value = by_head(self.dense(answering, f"{name}.value"), [0, 2, 1, 3])
        attention = self.add("Softmax", self.add("MatMul", query, key))
        mixed = self.add("Transpose", self.add("MatMul", attention, value), perm=[0, 2, 1, 3])
        return self.add("Reshape", mixed, [0, 0, WIDTH])

    def norm(self, tokens: str, name: str) -> str:
        return self.add("LayerNormalization", tokens, *self.layer(name), epsilon=1e-6)

    def operand(self, tokens: str) -> tuple[str, str]:
        """Tokens ready for `dense`: when quantized, 8-bit values and each token's scale."""
        if not self.quantized:
            return tokens, ""
        largest = self.add("ReduceMax", self.add("Abs", tokens), [-1])
        scale = self.add("Add", largest, np.float32(1e-12))
        unit = self.add("Mul", tokens, self.add("Reciprocal", scale))
        return self.add("QuantizeLinear", unit, np.float32(1 / 127), np.uint8(128)), scale

    def dense(self, operand: tuple[str, str], name: str, gain: Any = 1.0) -> str:
        values, scale = operand
        kernel, bias = self.layer(name)
        kernel, bias = kernel.T * gain, bias * gain
        if not self.quantized:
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

    def serialize(self, output: str) -> bytes:
        patches = helper.make_tensor_value_info(
            "patches", TensorProto.FLOAT, ["images", "patches", 3 * PATCH**2]
        )
        pooled = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "dinov2", [patches], [pooled], self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def _resized_positions(positions: Array, grid: int) -> Array:
    """Sample the learnt grid of position vectors at the centres of a coarser one."""
    learnt = round(len(positions) ** 0.5)
    centres = (np.arange(grid) + 0.5) * learnt / grid - 0.5
    distance = np.abs(centres[:, None] - np.arange(learnt))
    near = (1.25 * distance - 2.25) * distance**2 + 1  # torch's bicubic kernel
    far = -0.75 * (((distance - 5) * distance + 8) * distance - 4)
    taps = np.where(distance <= 1, near, np.where(distance < 2, far, 0))
    square = positions.reshape(learnt, learnt, WIDTH)
    resized = np.einsum("ai,bj,ijc->abc", taps, taps, square, optimize=True)
    return resized.reshape(-1, WIDTH).astype(np.float32)
