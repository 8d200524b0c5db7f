"""Finds the tensors and numbers inside nested arguments and results."""

import collections
import copy
import dataclasses
import enum
import inspect
import types
from collections.abc import Callable, Mapping
from typing import Any

import torch

from tsonnx import _native
from tsonnx._caches import is_cache
from tsonnx._diagnostics import refusal

Leaf = torch.Tensor | bool | int | float
Replace = Callable[[str, Leaf], Any]

_MAX_DEPTH = 64


def map_leaves(
    value: Any, name: str, replace: Replace, *, private: bool = True, numbers: bool = True, depth: int = 0
) -> Any:
    """A copy of `value` in which `replace(default name, leaf)` stands for each leaf, depth first.

    Without `private`, attributes whose names start with an underscore are passed over.
    """
    if isinstance(value, torch.Tensor) or (numbers and _is_number(value)):
        return replace(name, value)
    if depth > _MAX_DEPTH:
        raise refusal(f"'{name}' is nested more than {_MAX_DEPTH} deep, or holds itself")

    def inner(key: object, item: Any, with_numbers: bool = numbers) -> Any:
        item_name = _native.item_name(name, key if isinstance(key, str) else "", str(key))
        return map_leaves(item, item_name, replace, private=private, numbers=with_numbers, depth=depth + 1)

    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple.__new__(type(value), [inner(*field) for field in zip(value._fields, value, strict=True)])
    if isinstance(value, (tuple, list)):
        items = [inner(*entry) for entry in enumerate(value)]
        return (tuple if isinstance(value, torch.Size) else type(value))(items)
    if isinstance(value, collections.deque):
        return type(value)([inner(*entry) for entry in enumerate(value)], value.maxlen)
    if isinstance(value, Mapping):
        entries = {key: inner(key, item) for key, item in value.items()}
        if not isinstance(value, (dict, collections.UserDict)):
            return entries
        mapping = copy.copy(value)
        for key, item in entries.items():
            mapping[key] = item
        return mapping
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _with_fields(value, {f.name: inner(f.name, getattr(value, f.name)) for f in dataclasses.fields(value)})
    if _holds_tensors(value):  # its numbers are settings, not inputs
        fields = {
            key: item
            for key, item in _fields(value).items()
            if not key.startswith("_") or (private and _reaches_tensor(item, set()))
        }
        return _with_fields(value, {key: inner(f"{name}.{key}", item, False) for key, item in fields.items()})
    if type(value).__name__ == "ndarray":
        raise refusal(f"'{name}' is a NumPy array, which a recording cannot follow", "use a tensor: torch.from_numpy")
    return value


def named_leaves(value: Any, name: str, *, private: bool = True) -> list[tuple[str, Leaf]]:
    found: list[tuple[str, Leaf]] = []

    def note(leaf_name: str, leaf: Leaf) -> Leaf:
        found.append((leaf_name, leaf))
        return leaf

    map_leaves(value, name, note, private=private)
    return found


def hidden_tensors(value: Any, name: str) -> list[tuple[str, torch.Tensor]]:
    """Those under private attributes."""
    public = {id(leaf) for _, leaf in named_leaves(value, name, private=False)}
    return [
        (n, leaf) for n, leaf in named_leaves(value, name) if isinstance(leaf, torch.Tensor) and id(leaf) not in public
    ]


def _is_number(value: Any) -> bool:
    return type(value) in (bool, int, float) or isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))


def _with_fields(record: Any, fields: dict[str, Any]) -> Any:
    result = copy.copy(record)
    for key, item in fields.items():
        object.__setattr__(result, key, item)  # it may be frozen
    return result


def _fields(value: Any) -> dict[str, Any]:
    """The attributes of a plain object. What can be called, such as a module, is a part of the model."""
    if callable(value) or isinstance(value, (types.ModuleType, enum.Enum)):
        return {}
    slots = [
        name for kind in type(value).__mro__ for name, field in vars(kind).items() if inspect.ismemberdescriptor(field)
    ]
    fields = {name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)}
    return fields | getattr(value, "__dict__", {})


def _reaches_tensor(value: Any, seen: set[int]) -> bool:
    if isinstance(value, torch.Tensor):
        return True
    if value is None or isinstance(value, (str, int, float)) or id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, (tuple, list, collections.deque)):
        return any(_reaches_tensor(item, seen) for item in value)
    return any(
        _reaches_tensor(item, seen) for item in (value if isinstance(value, Mapping) else _fields(value)).values()
    )


def _holds_tensors(value: Any) -> bool:
    """Whether it is a Hugging Face cache, which may be empty, or another plain object with a tensor inside."""
    return is_cache(value) or _reaches_tensor(value, set())
