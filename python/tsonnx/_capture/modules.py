"""The modules behind a callable."""

import contextlib
import enum
import functools
import itertools
import re
import types
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from tsonnx import _torch
from tsonnx._capture.memory import is_wrapper


class Role(enum.IntEnum):
    PARAMETER = 0
    BUFFER = 1
    OTHER = 2


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _uncompiled(path: str) -> str:
    return re.sub(r"\.?\b_orig_mod\b", "", path).lstrip(".")  # torch.compile's


def _referenced(function: Any, depth: int = 2) -> Iterator[tuple[str, nn.Module]]:
    """The modules that a callable is bound to, closes over or names as globals."""
    owner = function.__self__ if isinstance(function, types.MethodType) else function
    if isinstance(owner, nn.Module):
        yield "", owner
        return
    values: list[tuple[str, Any]] = list(getattr(owner, "__dict__", {}).items())
    if isinstance(function, functools.partial):
        values += [("", value) for value in (function.func, *function.args, *function.keywords.values())]
    elif isinstance(function := getattr(function, "__func__", function), types.FunctionType):
        code = function.__code__
        values += [(name, function.__globals__.get(name)) for name in code.co_names]
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                values.append((name, cell.cell_contents))
    for name, value in values:
        if isinstance(value, nn.Module):
            yield name, value
        elif depth > 0 and isinstance(value, (list, tuple, dict)):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((join(name, str(key)), item) for key, item in items if isinstance(item, nn.Module))
        elif depth > 0 and not isinstance(
            value, (type, types.ModuleType)
        ):  # a function, or an object such as a pipeline
            yield from _referenced(value, depth - 1)


class Modules:
    """Every module that a callable uses, with its path."""

    def __init__(self, function: Any) -> None:
        self.function = function
        roots = {id(module): (name, module) for name, module in _referenced(function)}
        self.roots = [(name if len(roots) > 1 else "", root) for name, root in roots.values()]
        self._all: dict[int, tuple[str, nn.Module]] = {}
        for name, root in self.roots:
            for path, module in root.named_modules(prefix=name):
                self._all.setdefault(id(module), (_uncompiled(path), module))

    def by_every_path(self) -> dict[str, nn.Module]:
        """A shared module has several."""
        named = (root.named_modules(prefix=name, remove_duplicate=False) for name, root in self.roots)
        return {_uncompiled(path): module for path, module in itertools.chain(*named)}

    def __iter__(self) -> Iterator[nn.Module]:
        return (module for _, module in self._all.values())

    def path_of(self, module: nn.Module) -> str | None:
        return self._all.get(id(module), (None,))[0]

    def attributes(self) -> Iterator[tuple[str, Any, Role]]:
        """Tensors, packed weights and script modules, by their full names. Parameters and buffers come first."""
        for path, module in self._all.values():
            for role, table in (
                (Role.PARAMETER, _torch.own_parameters(module)),
                (Role.BUFFER, _torch.own_buffers(module)),
            ):
                yield from ((join(path, name), value, role) for name, value in table.items() if _is_attribute(value))
        for path, module in self._all.values():
            if isinstance(module, torch.jit.ScriptModule):
                yield path or "module", _torch.native_module(module), Role.OTHER
            for name, value in vars(module).items():
                if name != _torch.NATIVE_MODULE and _is_attribute(value):
                    yield join(path, name), value, Role.OTHER


def _is_attribute(value: Any) -> bool:
    return isinstance(value, torch.ScriptObject) or (isinstance(value, torch.Tensor) and not is_wrapper(value))
