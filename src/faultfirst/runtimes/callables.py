"""Any Python function, PyTorch module or Keras network that is already in memory."""

from collections.abc import Callable
from typing import Any

from faultfirst.runtimes.model import Model
from faultfirst.runtimes.scores import is_instance, scores_in


def wrap(function: Callable[..., Any], *, threads: int = 1, output: str | None = None) -> Model:
    """A plain function is handed batches as they come, so images are NHWC."""
    name = getattr(function, "__qualname__", type(function).__name__)
    is_keras = any(is_instance(function, library, "Model") for library in ("keras", "tf_keras"))
    if is_keras and getattr(function, "inputs", None):
        from faultfirst.runtimes import keras

        return keras.wrap(function, source=f"the Keras model {name}", output=output)
    if is_instance(function, "torch.nn", "Module"):
        from faultfirst.runtimes import pytorch

        return pytorch.wrap(
            function, source=f"the PyTorch module {name}", threads=threads, output=output
        )
    source = f"the function {name}"
    return Model(
        source=source,
        runtime="Python function",
        input_kind=getattr(function, "input_kind", "features"),
        input_shape=getattr(function, "input_shape", None),
        forward=lambda batch: scores_in(function(batch), source, output),
    )
