"""Finds the functions that `config.yaml` names. Snakemake's environment lacks the frameworks that
they import, so their source is read rather than run.
"""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from faultfirst.core.errors import FaultfirstError, suggestion

_PACKAGE = Path(__file__).parents[2]
# Where each kind lives. A ranker or an encoder goes by its module's name.
_FILES = {
    "architecture": ["study/architectures/*.py"],
    "noise": ["study/noises.py"],
    "attack": ["study/attacks.py"],
    "ranker": ["rankers/*.py", "rankers/*/__init__.py"],
    "encoder": ["encoders/*.py"],
}
_ENTRY_POINTS = {"ranker": "score", "encoder": "load"}
# What tells these kinds from the helpers beside them.
_POSITIONAL_ARGUMENTS = {"architecture": ["input_shape", "classes"], "noise": []}
_SUPPLIED_BY_THE_WORKFLOW = {"training_images", "surrogate", "seed"}

Functions = dict[str, tuple[str, ast.arguments]]  # each one's address and parameters, by name


def address_of(kind: str, name: str) -> str:
    """`module:function` of a built-in name. `path/to/file.py:function` is an address already."""
    return name if ":" in name else _built_in(kind)[name][0]


def check_function(kind: str, name: str, settings: Iterable[str], where: str) -> None:
    file, colon, function = name.rpartition(":")
    if colon and not (file.endswith(".py") and Path(file).is_file()):
        raise FaultfirstError(
            f"{where}: there is no Python file {Path(file).resolve()}. Write `file.py:function`, "
            "with the path from the working directory."
        )
    known = _defined_in(Path(file), file) if colon else _built_in(kind)
    if function not in known:
        raise FaultfirstError(
            f"{where}: there is no {kind} '{name}'. {suggestion(function, known)}"
        )
    _, parameters = known[function]
    defaults = dict(
        zip((p.arg for p in parameters.kwonlyargs), parameters.kw_defaults, strict=True)
    )
    taken = [key for key in defaults if key not in _SUPPLIED_BY_THE_WORKFLOW]
    for key in settings:
        if key not in taken and not parameters.kwarg:
            hint = suggestion(key, taken) if taken else "It takes none."
            raise FaultfirstError(f"{where}: there is no setting '{key}'. {hint}")
    for key in taken:
        if defaults[key] is None and key not in settings:
            raise FaultfirstError(f"{where}: the setting '{key}' is missing. Add it.")


@cache
def _built_in(kind: str) -> Functions:
    found = {}
    for path in sorted(path for pattern in _FILES[kind] for path in _PACKAGE.glob(pattern)):
        parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        for name, (address, parameters) in _defined_in(path, module).items():
            positional = [parameter.arg for parameter in parameters.args]
            is_of_kind = positional == _POSITIONAL_ARGUMENTS.get(kind, positional)
            if is_of_kind and name == _ENTRY_POINTS.get(kind, name):
                known_as = module.rpartition(".")[2] if kind in _ENTRY_POINTS else name
                found[known_as] = address, parameters
    return found


def _defined_in(path: Path, module: str) -> Functions:
    return {
        node.name: (f"{module}:{node.name}", node.args)
        for node in ast.parse(path.read_bytes(), str(path)).body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
    }
