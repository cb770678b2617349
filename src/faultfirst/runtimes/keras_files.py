"""What a Keras file says of itself, read before anything is built from it."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from faultfirst.core.errors import FaultfirstError

OTHER_WAYS = "Export it to TFLite or ONNX, or load it yourself and pass it as a Python function."
# Layers that hold marshalled or pickled Python, or that load or call a program from elsewhere.
_LAYERS_WITH_CODE = (
    *("Lambda", "TorchModuleWrapper", "TFSMLayer"),
    *("ClassMethod", "InstanceMethod", "InstanceProperty"),
)
# Keras 2 stores `x * y` as a layer that names a TensorFlow function, which could be any.
_PLAIN_FUNCTIONS = (
    *("math.", "nn.", "linalg.", "__operators__.", "compat.v1.shape", "compat.v1.transpose"),
    *("compat.v1.squeeze", "compat.v1.pad", "image.resize", "cast", "clip_by_value", "concat"),
    *("expand_dims", "identity", "reshape", "split", "stack"),
)
_PLAIN_OPS = ("AddV2", "Sub", "Mul", "RealDiv", "Relu", "Relu6", "Mean", "Reshape", "ConcatV2")


def check_holds_no_code(path: Path) -> None:
    is_legacy = is_from_keras_2(path)
    for part in _mappings_in(_config_of(path)):
        name, config = part.get("class_name"), part.get("config")
        module = part.get("module") if is_legacy else None
        if (
            name in _LAYERS_WITH_CODE
            or (name == "TFOpLambda" and not config["function"].startswith(_PLAIN_FUNCTIONS))
            or (name == "TensorFlowOpLayer" and config["node_def"]["op"] not in _PLAIN_OPS)
            or (module and module.partition(".")[0] not in ("keras", "tf_keras"))
        ):
            raise FaultfirstError(
                f"{path} has a {name} layer, and loading it would run code stored in the file. "
                + OTHER_WAYS
            )


def is_from_keras_2(path: Path) -> bool:
    if path.suffix.lower() == ".keras":
        return False
    with h5py.File(path) as file:
        return str(file.attrs.get("keras_version", "")).strip("b'").startswith("2")


def _config_of(path: Path) -> Any:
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


def _mappings_in(config: Any) -> Iterator[Any]:
    if isinstance(config, dict):
        yield config
        config = list(config.values())
    if isinstance(config, list):
        for part in config:
            yield from _mappings_in(part)
