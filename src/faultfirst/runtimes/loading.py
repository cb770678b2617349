"""Pick the runtime for a model, and import no other."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.runtimes.model import Model

_PICKLED = (
    "is a pickle or holds one, and unpickling can run any code. Export the model to ONNX or with "
    "torch.export.save, or load it yourself and pass it as a Python function."
)
_REFUSALS = {
    **dict.fromkeys(
        (".pt", ".pth", ".ptl", ".ckpt", ".bin", ".pkl", ".pickle", ".joblib"), _PICKLED
    ),
    ".safetensors": "holds weights alone. Give the Hugging Face folder that has its config.json.",
    ".pb": "is a TensorFlow graph. Convert it to TFLite or ONNX, or save it as a .keras file.",
    ".pte": "is an ExecuTorch program. Run it on the device and give its saved outputs.",
    ".mlmodelc": "is a compiled CoreML model. Give the .mlmodel or .mlpackage that it came from.",
}


def load_model(
    source: str | Path | Model | Callable[..., Any], *, threads: int = 1, output: str | None = None
) -> Model:
    """Load a model file or folder, or wrap a function from a batch to its class scores.

    `output` names the class scores of a model with several outputs.
    """
    if isinstance(source, Model):
        return source
    if callable(source):
        from faultfirst.runtimes import callables

        return callables.wrap(source, threads=threads, output=output)
    path = Path(source)
    if not path.exists():
        raise FaultfirstError(f"{path} does not exist. Check the model's path.")
    return _loader(path)(path, threads=threads, output=output)


def _loader(path: Path) -> Callable[..., Model]:
    suffix = path.suffix.lower()
    if suffix in (".tflite", ".lite"):
        from faultfirst.runtimes import tflite

        return tflite.load
    if suffix == ".onnx":
        from faultfirst.runtimes import optimum

        return optimum.load_graph
    if suffix in (".mlmodel", ".mlpackage"):
        from faultfirst.runtimes.coreml import loading

        return loading.load
    if suffix in (".keras", ".h5", ".hdf5"):
        from faultfirst.runtimes import keras

        return keras.load
    if suffix == ".pt2":
        from faultfirst.runtimes import pytorch

        return pytorch.load
    has_graph = any(path.glob("*.onnx")) or any(path.glob("onnx/*.onnx"))
    if (path / "config.json").is_file() and has_graph and not any(path.glob("*.safetensors")):
        from faultfirst.runtimes import optimum

        return optimum.load
    if (path / "config.json").is_file():
        from faultfirst.runtimes import huggingface

        return huggingface.load
    if (path / "saved_model.pb").is_file():
        suffix = ".pb"
    unknown = (
        "is not a model that can be run. Give a .tflite, .onnx, .mlmodel, .mlpackage, .keras, .h5 "
        "or .pt2 model, a Hugging Face folder with its config.json, or saved outputs."
    )
    raise FaultfirstError(f"{path} {_REFUSALS.get(suffix, unknown)}")
