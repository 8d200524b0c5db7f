"""Finds the tensors and numbers inside nested arguments and results."""

import collections
import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import torch

from tsonnx import _native
from tsonnx._diagnostics import refusal

Leaf = torch.Tensor | bool | int | float
Replace = Callable[[str, Leaf], Any]

_MAX_DEPTH = 64


def map_leaves(value: Any, name: str, replace: Replace, *, numbers: bool = True, depth: int = 0) -> Any:
    """A copy of `value` in which `replace(default name, leaf)` stands for each leaf, depth first."""
    if isinstance(value, torch.Tensor) or (numbers and type(value) in (bool, int, float)):
        return replace(name, value)
    if depth > _MAX_DEPTH:
        raise refusal(f"'{name}' is nested more than {_MAX_DEPTH} deep, or holds itself")

    def inner(key: object, item: Any, with_numbers: bool = numbers) -> Any:
        item_name = _native.item_name(name, key if isinstance(key, str) else "", str(key))
        return map_leaves(item, item_name, replace, numbers=with_numbers, depth=depth + 1)

    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple.__new__(type(value), [inner(*field) for field in zip(value._fields, value, strict=True)])
    if isinstance(value, (tuple, list)):
        items = [inner(*entry) for entry in enumerate(value)]
        return (tuple if isinstance(value, torch.Size) else type(value))(items)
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
        public = {key: item for key, item in vars(value).items() if not key.startswith("_")}
        return _with_fields(value, {key: inner(f"{name}.{key}", item, False) for key, item in public.items()})
    if type(value).__name__ == "ndarray":
        raise refusal(f"'{name}' is a NumPy array, which a trace cannot follow", "use a tensor: torch.from_numpy")
    return value


def named_leaves(value: Any, name: str) -> list[tuple[str, Leaf]]:
    found: list[tuple[str, Leaf]] = []

    def note(leaf_name: str, leaf: Leaf) -> Leaf:
        found.append((leaf_name, leaf))
        return leaf

    map_leaves(value, name, note)
    return found


def _with_fields(record: Any, fields: dict[str, Any]) -> Any:
    result = copy.copy(record)
    for key, item in fields.items():
        object.__setattr__(result, key, item)  # it may be frozen
    return result


def _holds_tensors(value: Any) -> bool:
    """Whether it is a Hugging Face cache, or another plain object with tensors among its attributes."""
    if callable(value) or not hasattr(value, "__dict__"):
        return False
    is_cache = any(base.__module__ == "transformers.cache_utils" for base in type(value).__mro__)
    return is_cache or any(isinstance(item, torch.Tensor) for item in vars(value).values())
