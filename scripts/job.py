"""What a rule hands its script. Every rule runs this module, which calls that script's `main`."""

import errno
import importlib
import importlib.util
import json
import os
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError
from faultfirst.files.storage import read_array, read_json, write_json
from faultfirst.study.parcels import fingerprint, take_over
from faultfirst.study.plan.recovery import Presence
from faultfirst.study.usage import usage_of_this_process
from scripts.start_up import import_leanly, limit_threads

_RECORDED_PACKAGES = (
    "ai_edge_litert art coremltools gudhi imgaug keras lightgbm numpy onnxruntime pandas scipy "
    "sklearn tensorflow torch transformers xgboost"
).split()


@dataclass(frozen=True)
class Job:
    script: str
    code: str  # a digest of the code that the script reaches
    settings: dict[str, Any]
    input: dict[str, Any]
    output: dict[str, Any]
    threads: int
    context: dict[str, Any]  # values that do not affect the result

    def array(self, name: str) -> Array:
        return read_array(self.input[name])

    def json(self, name: str) -> Any:
        return read_json(self.input[name])

    @property
    def recipe(self) -> str:
        return json.dumps([self.code, self.settings], sort_keys=True)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.recipe, self.input.values())

    def write_facts(self, **facts: Any) -> None:
        """Write the `facts` output, with the commit and the packages that made it."""
        packages = {
            name: str(sys.modules[name].__version__)
            for name in _RECORDED_PACKAGES
            if hasattr(sys.modules.get(name), "__version__")
        }
        made_by = {
            "commit": os.environ.get("FAULTFIRST_COMMIT", "unknown"),
            "code": self.code,
            **({"fingerprint": self.fingerprint} if "mac_results" in self.context else {}),
            "platform": f"{platform.system()} {platform.machine()}",
            "packages": {"python": platform.python_version(), **packages},
        }
        write_json(self.output["facts"], {**facts, "made_by": made_by})


def load_function(address: str) -> Callable[..., Any]:
    """`address` is `module:name` or `path/to/file.py:name`."""
    module, _, name = address.rpartition(":")
    if module.endswith(".py"):
        sys.path.append(str(Path(module).resolve().parent))
        spec = importlib.util.spec_from_file_location(f"outside_{Path(module).stem}", module)
        if spec is None or spec.loader is None:
            raise FaultfirstError(f"Cannot import {module}. Give the path of a Python file.")
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
        module = spec.name
    return getattr(importlib.import_module(module), name)


def _perform(job: Job) -> None:
    if parcel := job.context.get("mac_results"):
        take_over(Path(parcel), job.output, job.fingerprint)
        print(f"Taken from {parcel}.", file=sys.stderr)
        return
    limit_threads(job.threads)
    functions = [job.settings.get("function", ""), *job.settings.get("functions", {}).values()]
    import_leanly([job.script, *functions])
    load_function(f"scripts.{job.script}:main")(job)


def _is_lack_of_space(error: OSError) -> bool:
    # NumPy reports a short write in words alone.
    return error.errno in (errno.ENOSPC, errno.EDQUOT) or " requested and " in str(error)


def _run() -> None:
    Presence().share()
    text = sys.stdin.read().strip()
    step, end = json.JSONDecoder().raw_decode(text)
    try:
        _perform(Job(**step, **json.loads(text[end:])))
    except FaultfirstError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if not _is_lack_of_space(error):
            raise
        sys.exit(f"Error: the disk or your quota is full in {Path.cwd()}. Make room and run again.")
    print(usage_of_this_process(), file=sys.stderr)


if __name__ == "__main__":
    _run()
