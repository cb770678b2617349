"""Find the class scores among a model's outputs."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.runtimes.signature import Tensor

_SCORE_NAMES = ("prob|softmax", "logit", "score|pred|class")


def choose_output(source: object, outputs: Sequence[Tensor], wanted: str | None) -> int:
    """Which output holds the class scores: the one asked for, or the only one that can."""
    names = [tensor.name for tensor in outputs]
    if wanted is not None:
        if wanted not in names:
            raise FaultfirstError(f"{source} has no output '{wanted}'. {suggestion(wanted, names)}")
        return names.index(wanted)
    if len(outputs) == 1:
        return 0
    possible = [index for index, tensor in enumerate(outputs) if _can_hold_scores(tensor)]
    for pattern in ("", *_SCORE_NAMES):
        matches = [index for index in possible if re.search(pattern, names[index], re.IGNORECASE)]
        if len(matches) == 1:
            return matches[0]
    listed = ", ".join(f"'{tensor.name}' {tensor.shape}" for tensor in outputs)
    raise FaultfirstError(
        f"{source} has several outputs: {listed}. Name the one with the class scores in the "
        "setting `output`."
    )


def _can_hold_scores(tensor: Tensor) -> bool:
    long_axes = sum(size != 1 for size in (tensor.shape or ())[1:])
    return (tensor.dtype.kind == "f" or tensor.scale > 0) and long_axes <= 1


def scores_in(answer: Any, source: str, output: str | None) -> Array:
    """The class scores in an array, a tensor, or a tuple or mapping of them."""
    if isinstance(answer, tuple):
        answer = dict(
            zip(
                getattr(answer, "_fields", None) or map(str, range(len(answer))),
                answer,
                strict=True,
            )
        )
    if not isinstance(answer, Mapping):
        return _as_array(answer)
    arrays = {str(name): _as_array(part) for name, part in answer.items() if hasattr(part, "shape")}
    tensors = [Tensor(name, array.shape, array.dtype) for name, array in arrays.items()]
    return list(arrays.values())[choose_output(source, tensors, output)]


def _as_array(values: Any) -> Array:
    if is_instance(values, "torch", "Tensor"):
        values = values.detach().cpu()
        values = values.dequantize() if values.is_quantized else values
        return (values.float() if values.is_floating_point() else values).numpy()
    return np.asarray(values)


def is_instance(value: object, module: str, class_name: str) -> bool:
    """A framework that nobody has imported has no instances, so there is no need to import it."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))
