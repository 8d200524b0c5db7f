"""Takes the values of a model's state apart into tensors and numbers, and puts them together again."""

import collections
import copy
import dataclasses
import enum
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._capture.snapshot import ABSENT, fields_of
from tsonnx._capture.symbols import SYMBOLS, plain
from tsonnx._diagnostics import ExportError, refusal

_MAX_DEPTH = 16
_UNDIVIDED = (torch.nn.Module, enum.Enum, torch.ScriptMethod, torch.jit.ScriptFunction)
_NUMBER_DTYPES = {int: torch.int64, float: torch.float64}


@dataclasses.dataclass(frozen=True)
class Slot:
    """A tensor or a number, which is an input and an output of the file."""

    name: str
    dtype: torch.dtype
    rank: int
    is_number: bool


@dataclasses.dataclass(frozen=True)
class _Fixed:
    """What Python itself must know, such as None or a bool."""

    name: str
    value: Any


@dataclasses.dataclass(frozen=True)
class _Container:
    kind: type
    keys: tuple[Any, ...]
    items: tuple["Form", ...]
    sample: Any = dataclasses.field(compare=False)


Form = Slot | _Fixed | _Container


def state_refusal(name: str, why: str) -> ExportError:
    return refusal(
        f"the state '{name}' cannot be held in plain tensors: {why}",
        "keep it in a tensor, which may grow, or in a fixed number of those",
    )


def take_apart(value: Any, name: str, leaves: dict[Slot, Any], depth: int = 0) -> Form:
    """Adds the tensors and numbers to `leaves`."""
    if isinstance(value, Tensor):
        with _torch.without_function_modes():
            slot = Slot(name, value.dtype, value.dim(), is_number=False)
        leaves[slot] = value
        return slot
    kind = type(plain(value)) if isinstance(value, SYMBOLS) else type(value)
    if kind in _NUMBER_DTYPES:
        leaves[slot := Slot(name, _NUMBER_DTYPES[kind], 0, is_number=True)] = value
        return slot
    if depth > _MAX_DEPTH:
        raise state_refusal(name, "it holds itself")
    entries = _entries_of(value)
    if entries is not None:
        items = [take_apart(item, f"{name}.{key}", leaves, depth + 1) for key, item in entries.items()]
        return _Container(kind, tuple(entries), tuple(items), value)
    if kind.__module__ == "numpy":
        raise state_refusal(name, "it is NumPy's")
    return _Fixed(name, bool(value) if kind is bool else value)


def put_together(form: Form, leaves: Mapping[Slot, Any]) -> Any:
    if isinstance(form, Slot):
        return leaves[form]
    if isinstance(form, _Fixed):
        return form.value
    items = [put_together(item, leaves) for item in form.items]
    if isinstance(form.sample, tuple):
        return form.kind(*items) if hasattr(form.sample, "_fields") else form.kind(items)
    result = copy.copy(form.sample)
    if isinstance(result, (list, collections.deque)):
        result.clear()
        result.extend(items)
    else:
        table = result if isinstance(result, dict) else vars(result)
        table.clear()
        table.update(zip(form.keys, items, strict=True))
    return result


def parts_of(form: Form) -> Iterator[Slot | _Fixed]:
    if isinstance(form, _Container):
        for item in form.items:
            yield from parts_of(item)
    else:
        yield form


def mutables_of(form: Form) -> Iterator[Any]:
    """The lists, dicts and objects that it was taken from."""
    if isinstance(form, _Container):
        if not isinstance(form.sample, tuple):
            yield form.sample
        for item in form.items:
            yield from mutables_of(item)


def is_plain(form: Form) -> bool:
    """Whether it holds only tensors, numbers, bools, strings, enums and None."""
    values = (part.value for part in parts_of(form) if isinstance(part, _Fixed))
    return all(value is None or value is ABSENT or isinstance(value, (bool, str, enum.Enum)) for value in values)


def texts_of(form: Form) -> dict[str, str]:
    fixed = (part for part in parts_of(form) if isinstance(part, _Fixed))
    return {part.name: part.value for part in fixed if isinstance(part.value, str)}


def _entries_of(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, (tuple, list, collections.deque)):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return value
    return None if isinstance(value, _UNDIVIDED) else fields_of(value)
