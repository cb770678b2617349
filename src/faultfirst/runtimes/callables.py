"""Any Python function, PyTorch module or Keras network that is already in memory."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from faultfirst.arrays import Array
from faultfirst.runtimes.model import Model
from faultfirst.runtimes.signature import Tensor, choose_output


def wrap(function: Callable[..., Any], *, output: str | None = None) -> Model:
    """A plain function is handed batches as they come: images as (rows, height, width, channels)."""
    name = getattr(function, "__qualname__", type(function).__name__)
    if _is_instance(function, "keras", "Model") and getattr(function, "inputs", None):
        from faultfirst.runtimes import keras

        return keras.wrap(function, source=f"the Keras model {name}", output=output)
    if _is_instance(function, "torch.nn", "Module"):
        from faultfirst.runtimes import pytorch

        return pytorch.wrap(function, source=f"the PyTorch module {name}", output=output)
    source = f"the function {name}"
    return Model(
        source=source,
        runtime="Python function",
        input_kind=getattr(function, "input_kind", "features"),
        input_shape=getattr(function, "input_shape", None),
        forward=lambda batch: scores_in(function(batch), source, output),
    )


def scores_in(answer: Any, source: str, output: str | None) -> Array:
    """The class scores in an array, a tensor, or a tuple or mapping of them."""
    if isinstance(answer, tuple):
        answer = dict(zip(getattr(answer, "_fields", None) or map(str, range(len(answer))), answer, strict=True))
    if not isinstance(answer, Mapping):
        return _as_array(answer)
    arrays = {str(name): _as_array(part) for name, part in answer.items() if hasattr(part, "shape")}
    tensors = [Tensor(name, array.shape, array.dtype) for name, array in arrays.items()]
    return list(arrays.values())[choose_output(source, tensors, output)]


def _as_array(values: Any) -> Array:
    if _is_instance(values, "torch", "Tensor"):
        values = values.detach().cpu()
        values = values.dequantize() if values.is_quantized else values
        return (values.float() if values.is_floating_point() else values).numpy()
    return np.asarray(values)


def _is_instance(value: object, module: str, class_name: str) -> bool:
    """A framework that nobody has imported has no instances, so there is no need to import it."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))
