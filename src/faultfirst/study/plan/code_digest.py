"""A digest of the code that a step can reach, so that an edit reruns just what it affects.

It follows names through static imports, one top-level definition at a time. Comments, docstrings,
annotations, formatting and definitions that the step never names do not count.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_WHOLE_MODULE = "*"
_SIDE_EFFECTS = ""


@dataclass
class _Module:
    definitions: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)


class CodeDigests:
    """Modules are dotted names below `roots`, or paths of Python files. Others are not followed."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._modules: dict[str, _Module | None] = {}
        self._digests: dict[tuple[str, ...], str] = {}

    def of(self, *entries: str) -> str:
        """Each entry is `module` or `module:name`."""
        if entries not in self._digests:
            code = "\n".join(sorted(self._reachable(entries)))
            self._digests[entries] = hashlib.sha256(code.encode()).hexdigest()[:16]
        return self._digests[entries]

    def _reachable(self, entries: Iterable[str]) -> Iterator[str]:
        waiting = [_split(entry) for entry in entries]
        seen = set()
        while waiting:
            module_name, name = target = waiting.pop()
            if target in seen:
                continue
            seen.add(target)
            module = self._module(module_name)
            if module is None:
                yield f"import {module_name} {name}"
                continue
            waiting.append((module_name, _SIDE_EFFECTS))
            if name == _WHOLE_MODULE:
                waiting += [(module_name, defined) for defined in module.definitions]
            elif name in module.definitions:
                for statement in module.definitions[name]:
                    yield ast.unparse(statement)
                    waiting += _references(statement, module_name, module)
            elif name in module.imports:
                yield f"{name} is {module.imports[name][1]}"
                waiting.append(module.imports[name])
            elif name != _SIDE_EFFECTS:
                waiting.append((f"{module_name}.{name}", _WHOLE_MODULE))

    def _module(self, name: str) -> _Module | None:
        if name not in self._modules:
            path = self._path_of(name)
            self._modules[name] = None if path is None else _parse(path)
        return self._modules[name]

    def _path_of(self, name: str) -> Path | None:
        if name.endswith(".py"):
            return Path(name)
        for root in self._roots:
            stem = root.joinpath(*name.split("."))
            for path in (stem.with_suffix(".py"), stem / "__init__.py"):
                if path.is_file():
                    return path
            if stem.is_dir():
                return stem
        return None


def _split(entry: str) -> tuple[str, str]:
    module, colon, name = entry.rpartition(":")
    return (module, name) if colon else (entry, _WHOLE_MODULE)


def _parse(path: Path) -> _Module:
    module = _Module()
    if path.is_file():
        tree = _BehaviourOnly().visit(ast.parse(path.read_bytes(), str(path)))
        for statement in tree.body:
            _add(statement, module)
    return module


def _add(statement: ast.stmt, module: _Module) -> None:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        module.definitions[statement.name].append(statement)
    elif _only_imports(statement):
        for node in ast.walk(statement):
            module.imports.update(_imported(node))
    else:
        stored = {
            node.id
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
        for name in stored if stored and is_assignment else [_SIDE_EFFECTS]:
            module.definitions[name].append(statement)


def _only_imports(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.With):
        return all(map(_only_imports, statement.body))
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _imported(node: ast.AST) -> dict[str, tuple[str, str]]:
    if isinstance(node, ast.Import):
        return {
            alias.asname or alias.name.partition(".")[0]: (alias.name, _WHOLE_MODULE)
            for alias in node.names
        }
    if isinstance(node, ast.ImportFrom):
        return {alias.asname or alias.name: (node.module or "", alias.name) for alias in node.names}
    return {}


def _references(
    statement: ast.stmt, module_name: str, module: _Module
) -> Iterator[tuple[str, str]]:
    for node in ast.walk(statement):
        yield from _imported(node).values()
        if isinstance(node, ast.Name) and (
            node.id in module.definitions or node.id in module.imports
        ):
            yield module_name, node.id


class _BehaviourOnly(ast.NodeTransformer):
    """Drops docstrings and the annotations of functions."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)
