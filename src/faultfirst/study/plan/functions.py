"""Finds the functions that `config.yaml` names, by reading their source rather than running it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from faultfirst.core.errors import FaultfirstError, suggestion

_PACKAGE = Path(__file__).parents[2]

# Where each kind of function lives, and the name that it has if it goes by its module's name.
_HOMES = {
    "architecture": ("study/architectures/*.py", None),
    "noise": ("study/noises.py", None),
    "attack": ("study/attacks.py", None),
    "ranker": ("rankers/**/*.py", "score"),
    "encoder": ("encoders/*.py", "load"),
}
# What tells these kinds from the helpers beside them.
_POSITIONAL_ARGUMENTS = {"architecture": ["input_shape", "classes"], "noise": []}
_SUPPLIED_BY_THE_WORKFLOW = {"training_images", "surrogate", "seed"}


@dataclass(frozen=True)
class Function:
    address: str  # `module:name` or `file.py:name`
    definition: ast.FunctionDef

    def check_settings(self, settings: Iterable[str], where: str) -> None:
        arguments = self.definition.args
        defaults = {
            argument.arg: default
            for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
            if argument.arg not in _SUPPLIED_BY_THE_WORKFLOW
        }
        given = set(settings)
        for name in sorted(given - defaults.keys() if arguments.kwarg is None else ()):
            hint = suggestion(name, defaults) if defaults else "It takes none."
            raise FaultfirstError(f"{where}: there is no setting '{name}'. {hint}")
        for name, default in defaults.items():
            if default is None and name not in given:
                raise FaultfirstError(f"{where}: the setting '{name}' is missing. Add it.")


def find_function(kind: str, name: str, where: str = "config") -> Function:
    """`name` is a built-in function of this kind, or `path/to/file.py:function`."""
    file, colon, function = name.rpartition(":")
    known = _in_file(Path(file), where) if colon else _built_in(kind)
    if function not in known:
        raise FaultfirstError(
            f"{where}: there is no {kind} '{name}'. {suggestion(function, known)}"
        )
    return known[function]


@cache
def _built_in(kind: str) -> dict[str, Function]:
    pattern, fixed_name = _HOMES[kind]
    found = {}
    for path in sorted(_PACKAGE.glob(pattern)):
        parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        for definition in _public_functions(path):
            positional = [argument.arg for argument in definition.args.args]
            if positional != _POSITIONAL_ARGUMENTS.get(kind, positional):
                continue
            if fixed_name in (None, definition.name):
                name = module.rpartition(".")[2] if fixed_name else definition.name
                found[name] = Function(f"{module}:{definition.name}", definition)
    return found


def _in_file(path: Path, where: str) -> dict[str, Function]:
    if path.suffix != ".py" or not path.is_file():
        raise FaultfirstError(
            f"{where}: there is no Python file {path.resolve()}. Write `file.py:function`, "
            "with the path from the working directory."
        )
    return {item.name: Function(f"{path}:{item.name}", item) for item in _public_functions(path)}


def _public_functions(path: Path) -> Iterator[ast.FunctionDef]:
    for statement in ast.parse(path.read_bytes(), str(path)).body:
        if isinstance(statement, ast.FunctionDef) and not statement.name.startswith("_"):
            yield statement
