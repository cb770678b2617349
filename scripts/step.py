"""Makes a command of a script's `main`. A plug-in ranker's environment has NumPy alone to do it."""

import argparse
import errno
import importlib.util
import inspect
import json
import pkgutil
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from faultfirst.core.errors import FaultfirstError
from faultfirst.io.storage import write_json
from faultfirst.study.usage import usage_of_this_process
from scripts.start_up import import_leanly

Facts = dict[str, Any]

CLONE = Path(__file__).resolve().parents[1]
PUBLISHED = CLONE / "resources/published"
_RECORDED_PACKAGES = (
    "ai_edge_litert art coremltools gudhi imgaug keras lightgbm numpy onnxruntime pandas scipy "
    "sklearn tensorflow torch transformers xgboost"
).split()


def run(main: Callable[..., Facts | None]) -> None:
    """Its keyword-only parameters are flags, and a dict is empty unless given. What it returns
    is written beside `out`, as JSON.
    """
    script = Path(inspect.getfile(main)).stem
    arguments = vars(_parser(main, script).parse_args())
    try:
        import_leanly([script, *(word for word in sys.argv if ":" in word)])
        if (facts := main(**arguments)) is not None:
            write_json(arguments["out"].with_suffix(".json"), {**facts, "made_by": _made_by()})
    except FaultfirstError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        # NumPy reports a short write in words alone.
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) and " requested and " not in str(error):
            raise
        sys.exit(f"Error: the disk or your quota is full in {Path.cwd()}. Make room and run again.")
    sys.stdout.flush()
    print(usage_of_this_process(), file=sys.stderr)


def load_function(address: str) -> Callable[..., Any]:
    """`address` is `module:name` or `path/to/file.py:name`."""
    file, _, name = address.rpartition(":")
    if not file.endswith(".py"):
        return pkgutil.resolve_name(address)
    sys.path.append(str(Path(file).resolve().parent))
    spec: Any = importlib.util.spec_from_file_location(f"outside_{Path(file).stem}", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


def load_encoder(name: str) -> Callable[..., Any]:
    """The `load` of an encoder as the config names it."""
    return load_function(name if ":" in name else f"faultfirst.encoders.{name}:load")


def commit() -> str:
    command = ["git", "-C", str(CLONE), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
    except OSError:
        return "unknown"


def machine() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return f"{platform.system()} {platform.machine()}" + (f" ({named[1]})" if named else "")


def _parser(main: Callable[..., Any], script: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m scripts.{script}",
        description=main.__globals__["__doc__"],
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for name, parameter in inspect.signature(main).parameters.items():
        kind, form = parameter.annotation, get_origin(parameter.annotation)
        options: dict[str, Any] = {"type": kind}
        if form is dict:
            options = {"type": json.loads, "metavar": "JSON", "default": {}}
        elif form is not None:  # A sequence or an optional value, whose flag may stand alone.
            options = {"type": get_args(kind)[0], "nargs": "?" if form is UnionType else "*"}
        if parameter.kind is parameter.KEYWORD_ONLY:
            name = f"--{name.replace('_', '-')}"
            options["required"] = (
                options.setdefault("default", parameter.default) is parameter.empty
            )
        parser.add_argument(name, **options)
    return parser


def _made_by() -> Facts:
    loaded = {
        name: getattr(sys.modules.get(name), "__version__", None) for name in _RECORDED_PACKAGES
    }
    packages = {name: str(version) for name, version in loaded.items() if version}
    return {
        "commit": commit(),
        "platform": machine(),
        "packages": {"python": platform.python_version(), **packages},
        **vars(usage_of_this_process()),
    }
