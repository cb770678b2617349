"""Pick the runtime for a model, and import no other."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from faultfirst.errors import FaultfirstError
from faultfirst.runtimes.model import Model


def load_model(
    source: str | Path | Model | Callable[..., Any], *, threads: int = 1, output: str | None = None
) -> Model:
    """Load a model file. `output` names the class scores of a model with several outputs."""
    if isinstance(source, Model):
        return source
    path = Path(str(source))
    if path.suffix == ".tflite":
        from faultfirst.runtimes import tflite

        return tflite.load(path, threads=threads, output=output)
    if path.suffix in (".keras", ".h5"):
        from faultfirst.runtimes import keras

        return keras.load(path, threads=threads, output=output)
    raise FaultfirstError(f"{path} is not a model that faultfirst can run.")
