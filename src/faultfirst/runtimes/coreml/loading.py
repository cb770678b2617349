"""Load a CoreML model on the runtime that this machine has."""

import sys
from dataclasses import replace
from pathlib import Path

from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.runtimes.coreml.spec import read_spec
from faultfirst.runtimes.model import Model, reading

_RUNTIMES = ("auto", "portable", "apple")


def load(
    path: str | Path, *, threads: int = 1, runtime: str = "auto", output: str | None = None
) -> Model:
    """Load an `.mlmodel` or `.mlpackage`. 'auto' is Apple's runtime on macOS, else the portable."""
    path, on_mac = Path(path), sys.platform == "darwin"
    if runtime not in _RUNTIMES:
        raise FaultfirstError(f"'{runtime}' is no CoreML runtime. {suggestion(runtime, _RUNTIMES)}")
    if runtime == "apple" and not on_mac:
        raise FaultfirstError(f"Apple's runtime needs macOS. Run {path} with the portable runtime.")
    with reading(path, "a CoreML model"):
        spec = read_spec(path)
        if on_mac and runtime != "portable":
            from faultfirst.runtimes.coreml import apple

            model = apple.load(spec, spec.output(output))
        else:
            from faultfirst.runtimes.coreml import portable

            model = portable.load(spec, spec.output(output), threads)
    return replace(model, class_names=tuple(map(str, spec.labels)) or None)
