"""Keras models, as `.keras` or legacy `.h5` files, without running any code stored in them."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, needs_extra
from faultfirst.runtimes.model import Batch, Model, blaming, reading
from faultfirst.runtimes.scores import choose_output
from faultfirst.runtimes.signature import Signature, Tensor

with needs_extra("keras", "Running a Keras model"):
    import h5py
    import keras
    import tensorflow as tf

# Layers that hold marshalled or pickled Python, or that load a program from another path.
_LAYERS_WITH_CODE = {"Lambda", "TorchModuleWrapper", "TFSMLayer"}
_OTHER_WAYS = "Export it to TFLite or ONNX, or load it yourself and pass it as a Python function."


def load(path: str | Path, *, threads: int = 1, output: str | None = None) -> Model:
    """Load a whole saved model. The first model of a process sets TensorFlow's threads."""
    path = Path(path)
    with reading(path, "a Keras model"):
        _refuse_code(path, _read_config(path))
    with suppress(RuntimeError):  # TensorFlow has already started, and keeps its threads.
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    with blaming(path, f"cannot be rebuilt by Keras {keras.__version__}", _OTHER_WAYS):
        return wrap(_rebuild(path), source=str(path), output=output)


def wrap(network: Any, *, source: str, output: str | None = None) -> Model:
    """The `Model` for a built Keras network that is already in memory."""
    layers = network._flatten_layers()
    inputs = [_tensor(tensor.name, tensor) for tensor in network.inputs]
    embeds = any(isinstance(layer, keras.layers.Embedding) for layer in layers)
    signature = Signature(source, inputs, embeds=embeds)
    names = getattr(network, "output_names", None) or [tensor.name for tensor in network.outputs]
    outputs = [_tensor(*pair) for pair in zip(names, network.outputs, strict=True)]
    call = _compile(network, inputs, choose_output(source, outputs, output))
    stateful = [layer for layer in layers if getattr(layer, "stateful", False)]

    def forward(batch: Batch) -> Array:
        for layer in stateful:
            layer.reset_state()
        return keras.ops.convert_to_numpy(call(*signature.feed(batch).values()))

    backend = keras.backend.backend()
    engine = f"TensorFlow {tf.__version__}" if backend == "tensorflow" else backend
    return signature.model(runtime=f"Keras {keras.__version__} ({engine})", forward=forward)


def _rebuild(path: Path) -> Any:
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except TypeError as error:  # Keras buries the cause under the whole model's configuration.
        raise TypeError(str(error).rpartition("Exception encountered: ")[2]) from error


def _compile(network: Any, inputs: list[Tensor], chosen: int) -> Callable[..., Any]:
    """One graph for every batch size: `predict` would trace again for the last, shorter batch."""

    def call(*values: Any) -> Any:
        structure = getattr(network, "_inputs_struct", None) if len(values) > 1 else None
        given = values[0] if structure is None else keras.tree.pack_sequence_as(structure, values)
        return keras.tree.flatten(network(given, training=False))[chosen]

    if keras.backend.backend() != "tensorflow":
        return call
    specs = [tf.TensorSpec(tensor.shape, tf.as_dtype(tensor.dtype)) for tensor in inputs]
    return tf.function(call, input_signature=specs, autograph=False)


def _tensor(name: str, tensor: Any) -> Tensor:
    dtype = {"string": "object", "bfloat16": "float32"}.get(tensor.dtype, tensor.dtype)
    return Tensor(name, tuple(tensor.shape), np.dtype(dtype))


def _read_config(path: Path) -> Any:
    if path.suffix.lower() == ".keras":
        with zipfile.ZipFile(path) as archive:
            if "model.weights.h5" not in archive.namelist():  # The other store can hold pickles.
                raise FaultfirstError(f"{path} has no model.weights.h5. Save it with model.save().")
            return json.loads(archive.read("config.json"))
    with h5py.File(path) as file:
        if "model_config" not in file.attrs:
            raise FaultfirstError(
                f"{path} holds weights but no architecture. Save the whole model, with "
                "model.save('model.keras')."
            )
        return json.loads(file.attrs["model_config"])


def _refuse_code(path: Path, config: Any) -> None:
    if found := _LAYERS_WITH_CODE.intersection(_class_names(config)):
        raise FaultfirstError(
            f"{path} has a {min(found)} layer, and loading it would run code stored in the file. "
            + _OTHER_WAYS
        )


def _class_names(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        yield str(config.get("class_name"))
        config = list(config.values())
    if isinstance(config, list):
        for part in config:
            yield from _class_names(part)
