"""The modules behind a traced callable, and how they are kept as they were."""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from tsonnx._native import Role

_BOOKKEEPING = frozenset(vars(nn.Module())) - {"_parameters", "_buffers", "_modules"}
_ABSENT = object()


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _referenced(function: Any, depth: int = 2) -> Iterator[tuple[str, nn.Module]]:
    """The modules that a callable is bound to, closes over or names as globals."""
    owner = getattr(function, "__self__", function)
    if isinstance(owner, nn.Module):
        yield "", owner
        return
    values: list[tuple[str, Any]] = list(getattr(owner, "__dict__", {}).items())
    if isinstance(function, functools.partial):
        values += [("", value) for value in (function.func, *function.args, *function.keywords.values())]
    elif code := getattr(function, "__code__", None):
        values += [(name, function.__globals__.get(name)) for name in code.co_names]
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                values.append((name, cell.cell_contents))
    for name, value in values:
        if isinstance(value, nn.Module):
            yield name, value
        elif depth > 0 and callable(value) and not isinstance(value, type):
            yield from _referenced(value, depth - 1)


class Modules:
    """Every module that a callable uses, with its path."""

    def __init__(self, function: Any) -> None:
        roots = {id(module): (name, module) for name, module in _referenced(function)}
        self._all: dict[int, tuple[str, nn.Module]] = {}
        for name, root in roots.values():
            for path, module in root.named_modules(prefix=name if len(roots) > 1 else ""):
                self._all.setdefault(id(module), (path, module))

    def get(self, module: nn.Module, default: None = None) -> str | None:
        """A module's path. nn.Module asks this of the tracer's module map."""
        return self._all.get(id(module), (default,))[0]

    def attributes(self) -> Iterator[tuple[str, Any, Role]]:
        """Tensors, packed weights and script modules, by their full names. Parameters and buffers come first."""
        for path, module in self._all.values():
            for role, table in (Role.PARAMETER, module._parameters), (Role.BUFFER, module._buffers):
                yield from ((_join(path, name), value, role) for name, value in table.items() if value is not None)
        for path, module in self._all.values():
            if isinstance(module, torch.jit.ScriptModule):
                yield path or "module", module._c, Role.OTHER
            for name, value in vars(module).items():
                if isinstance(value, (torch.Tensor, torch.ScriptObject)) and name != "_c":
                    yield _join(path, name), value, Role.OTHER

    def state(self) -> dict[str, Any]:
        """What each attribute is bound to now."""
        return {
            _join(path, name): copy.copy(value) if type(value) in (list, dict) else value
            for path, module in self._all.values()
            for table in (vars(module), module._parameters, module._buffers)
            for name, value in table.items()
            if not (name in _BOOKKEEPING or name in ("_parameters", "_buffers", "_modules"))
        }

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        """Puts the modules in eval mode, and afterwards takes back whatever was bound to or added to an attribute."""
        modules = [module for _, module in self._all.values()]
        flags = [module.training for module in modules]
        tables: list[Any] = [vars(module) for module in modules]
        tables += [
            value
            for table in tables
            for name, value in table.items()
            if isinstance(value, (list, dict)) and name not in _BOOKKEEPING
        ]
        saved = [(table, dict(table) if isinstance(table, dict) else list(table)) for table in tables]
        try:
            for module in modules:
                if module.training:
                    module.training = False
            yield
        finally:
            for table, contents in saved:
                if not _same(table, contents):
                    table.clear()
                    (table.update if isinstance(table, dict) else table.extend)(contents)
            for module, flag in zip(modules, flags, strict=True):
                if module.training != flag:  # a script module keeps its flag elsewhere
                    module.training = flag


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(item is b[key] for key, item in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(x is y for x, y in zip(a, b, strict=True))
    return a is b or (type(a) is type(b) and type(a) in (int, float, str) and a == b)


def rebound(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The attributes that differ between two states, with their new values."""
    return {name: value for name, value in after.items() if not _same(before.get(name, _ABSENT), value)}
