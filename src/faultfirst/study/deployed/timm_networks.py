"""timm's published networks for phones as ONNX or TFLite files, rebuilt from their weights.

timm itself needs torchvision, whose wheels do not load beside the CPU build of torch.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from faultfirst.core.arrays import Array

SIDE = 224
_NORM_EPSILON = 1e-6


class _Design(NamedTuple):
    strides: tuple[int, ...]  # Of each stage's first block.
    activations: tuple[str, ...]  # Of each stage; the last is also the stem's and the head's.
    squeeze: tuple[str, ...] = ()  # The activation and the gate of squeeze-and-excite.


_DESIGNS = {
    "mobilenetv2_100": _Design((1, 2, 2, 2, 1, 2, 1), ("relu6",) * 7),
    "mobilenetv3_small_100": _Design(
        (2, 2, 2, 1, 2, 1), ("relu",) * 2 + ("hardswish",) * 4, ("relu", "hardsigmoid")
    ),
    "efficientnet_b0": _Design((1, 2, 2, 2, 1, 2, 1), ("silu",) * 7, ("silu", "sigmoid")),
}
_HEADS = {"vit_tiny_patch16_224": 3}


def export_timm_network(architecture: str, weights: Mapping[str, Array], out: Path) -> None:
    if architecture in _HEADS:
        logits = partial(_transformer, _HEADS[architecture], weights)
    else:
        logits = partial(_depthwise, _DESIGNS[architecture], weights)
    if out.suffix == ".onnx":
        import torch

        class Network(torch.nn.Module):
            def forward(self, pixels: Any) -> Any:
                return logits(_Torch(), pixels)

        names: dict[str, Any] = {"input_names": ["pixels"], "output_names": ["logits"]}
        rows = {name: {0: "rows"} for (name,) in names.values()}
        example = (torch.zeros(1, 3, SIDE, SIDE),)
        torch.onnx.export(
            Network(), example, out, dynamic_axes=rows, opset_version=17, dynamo=False, **names
        )
        return
    import tensorflow as tf

    forward = tf.function(lambda x: logits(_TensorFlow(), x), autograph=False)
    traced = forward.get_concrete_function(tf.TensorSpec((1, SIDE, SIDE, 3)))
    out.write_bytes(
        tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module()).convert()
    )


def _transformer(heads: int, weights: Mapping[str, Array], ops: Any, pixels: Any) -> Any:
    def stored(name: str) -> tuple[Array, Array]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    _, length, width = weights["pos_embed"].shape
    x = ops.tokens(pixels, *stored("patch_embed.proj"), weights["cls_token"], weights["pos_embed"])
    for block in range(sum(name.endswith("qkv.weight") for name in weights)):
        at = f"blocks.{block}"
        y = ops.normalise(x, *stored(f"{at}.norm1"))
        thirds = zip(*(np.split(each, 3) for each in stored(f"{at}.attn.qkv")), strict=True)
        query, key, value = (
            ops.reshape(ops.linear(y, *third), (-1, length, heads, width // heads))
            for third in thirds
        )
        scores = ops.permute(query, (0, 2, 1, 3)) @ ops.permute(key, (0, 2, 3, 1))
        y = ops.softmax(scores * (width // heads) ** -0.5) @ ops.permute(value, (0, 2, 1, 3))
        y = ops.reshape(ops.permute(y, (0, 2, 1, 3)), (-1, length, width))
        x = x + ops.linear(y, *stored(f"{at}.attn.proj"))
        y = ops.linear(ops.normalise(x, *stored(f"{at}.norm2")), *stored(f"{at}.mlp.fc1"))
        x = x + ops.linear(ops.activate("gelu", y), *stored(f"{at}.mlp.fc2"))
    return ops.classify(ops.normalise(x, *stored("norm"))[:, 0], *stored("head"))


def _depthwise(design: _Design, weights: Mapping[str, Array], ops: Any, pixels: Any) -> Any:
    def convolved(x: Any, name: str, norm: str = "", stride: int = 1) -> Any:
        kernel = weights[f"{name}.weight"]
        bias = weights.get(f"{name}.bias", np.zeros(len(kernel), np.float32))
        if norm:
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            kernel = kernel * gain[:, None, None, None]
            bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        return ops.convolve(x, kernel, bias, stride, name.endswith("_dw"))

    def block(x: Any, at: str, stride: int, kind: str) -> Any:
        if f"{at}.conv.weight" in weights:
            return ops.activate(kind, convolved(x, f"{at}.conv", f"{at}.bn1"))
        y, expands = x, f"{at}.conv_pwl.weight" in weights
        if expands:
            y = ops.activate(kind, convolved(y, f"{at}.conv_pw", f"{at}.bn1"))
        y = ops.activate(kind, convolved(y, f"{at}.conv_dw", f"{at}.bn{1 + expands}", stride))
        if f"{at}.se.conv_reduce.weight" in weights:
            squeezed = ops.activate(
                design.squeeze[0], convolved(ops.pool(y), f"{at}.se.conv_reduce")
            )
            y = y * ops.activate(design.squeeze[1], convolved(squeezed, f"{at}.se.conv_expand"))
        last = f"{at}.conv_pwl" if expands else f"{at}.conv_pw"
        y = convolved(y, last, f"{at}.bn{2 + expands}")
        entering = weights[f"{at}.conv_pw.weight"].shape[1]
        return x + y if stride == 1 and entering == len(weights[f"{last}.weight"]) else y

    outer = design.activations[-1]
    x = ops.activate(outer, convolved(pixels, "conv_stem", "bn1", 2))
    blocks = {
        tuple(map(int, name.split(".")[1:3])) for name in weights if name.startswith("blocks.")
    }
    for stage, place in sorted(blocks):
        stride = 1 if place else design.strides[stage]
        x = block(x, f"blocks.{stage}.{place}", stride, design.activations[stage])
    if "bn2.weight" in weights:
        x = ops.pool(ops.activate(outer, convolved(x, "conv_head", "bn2")))
    else:
        x = ops.activate(outer, convolved(ops.pool(x), "conv_head"))
    return ops.classify(x, weights["classifier.weight"], weights["classifier.bias"])


class _Torch:
    def __init__(self) -> None:
        import torch

        self._tensor, self._functions, self._join = torch.tensor, torch.nn.functional, torch.cat
        self.reshape, self.permute = torch.reshape, torch.permute
        self.softmax = partial(torch.softmax, dim=-1)

    def convolve(self, x: Any, kernel: Array, bias: Array, stride: int, is_depthwise: bool) -> Any:
        stored, groups = map(self._tensor, (kernel, bias)), len(kernel) if is_depthwise else 1
        return self._functions.conv2d(x, *stored, stride, kernel.shape[-1] // 2, groups=groups)

    def activate(self, kind: str, x: Any) -> Any:
        return getattr(self._functions, kind)(x)

    def pool(self, x: Any) -> Any:
        return self._functions.adaptive_avg_pool2d(x, 1)

    def classify(self, x: Any, matrix: Array, bias: Array) -> Any:
        return self.linear(x.flatten(1), matrix, bias)

    def linear(self, x: Any, matrix: Array, bias: Array) -> Any:
        return self._functions.linear(x, self._tensor(matrix), self._tensor(bias))

    def normalise(self, x: Any, gain: Array, shift: Array) -> Any:
        stored = map(self._tensor, (gain, shift))
        return self._functions.layer_norm(x, gain.shape, *stored, _NORM_EPSILON)

    def tokens(self, x: Any, kernel: Array, bias: Array, first: Array, places: Array) -> Any:
        x = self._functions.conv2d(x, *map(self._tensor, (kernel, bias)), kernel.shape[-1])
        lead = self._tensor(first).expand(x.shape[0], -1, -1)
        return self._join([lead, x.flatten(2).transpose(1, 2)], 1) + self._tensor(places)


class _TensorFlow:
    def __init__(self) -> None:
        import tensorflow as tf

        self._tf = tf
        self.reshape, self.permute, self.softmax = tf.reshape, tf.transpose, tf.nn.softmax

    def convolve(self, x: Any, kernel: Array, bias: Array, stride: int, is_depthwise: bool) -> Any:
        nn, padding = self._tf.nn, "SAME"
        if stride > 1:  # SAME would pad one side only.
            margin = [kernel.shape[-1] // 2] * 2
            x, padding = self._tf.pad(x, [[0, 0], margin, margin, [0, 0]]), "VALID"
        convolve = nn.depthwise_conv2d if is_depthwise else nn.conv2d
        stored = kernel.transpose((2, 3, 0, 1) if is_depthwise else (2, 3, 1, 0))
        return convolve(x, stored, [1, stride, stride, 1], padding) + bias

    def activate(self, kind: str, x: Any) -> Any:
        if kind.startswith("hard"):
            return (x if kind == "hardswish" else 1.0) * self._tf.nn.relu6(x + 3) * (1 / 6)
        return getattr(self._tf.nn, kind)(x)

    def pool(self, x: Any) -> Any:
        return self._tf.reduce_mean(x, [1, 2], keepdims=True)

    def classify(self, x: Any, matrix: Array, bias: Array) -> Any:
        return self.reshape(x, [1, -1]) @ matrix.T + bias

    def linear(self, x: Any, matrix: Array, bias: Array) -> Any:
        return x @ matrix.T + bias

    def normalise(self, x: Any, gain: Array, shift: Array) -> Any:
        mean, variance = self._tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * self._tf.math.rsqrt(variance + _NORM_EPSILON) * gain + shift

    def tokens(self, x: Any, kernel: Array, bias: Array, first: Array, places: Array) -> Any:
        x = self._tf.nn.conv2d(x, kernel.transpose(2, 3, 1, 0), kernel.shape[-1], "VALID") + bias
        return self._tf.concat([first, self.reshape(x, [1, -1, len(bias)])], 1) + places
