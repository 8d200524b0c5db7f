"""Spells out x[key] in operators. Python's binding reads real sizes, and drops a slice that happens to take all."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx._capture.literals import from_data
from tsonnx._capture.operators import aten
from tsonnx._capture.recorder import Recorder
from tsonnx._capture.symbols import SYMBOLS

_LONGEST_LIST_READ_AS_TUPLE = 31


def get_item(recorder: Recorder, tensor: Tensor, key: Any) -> Tensor:
    view, indices = _take_apart(recorder, tensor, key)
    result: Tensor = (
        aten.index.Tensor(view, indices) if indices else aten.alias.default(view) if view is tensor else view
    )
    return result


def set_item(recorder: Recorder, tensor: Tensor, key: Any, value: Any) -> None:
    view, indices = _take_apart(recorder, tensor, key)
    if not isinstance(value, Tensor):
        value = value.item() if type(value).__module__ == "numpy" else value
        if not indices:
            aten.fill_.Scalar(view, value)
            return
        value = aten.scalar_tensor.default(value, dtype=view.dtype, device=view.device)
    for _ in range(value.dim() - _rank_of_selection(view, indices)):
        if value.size(0) == 1 or recorder.size(value, 0) == 1:  # what fails at this size may work at others
            value = aten.select.int(value, 0, 0)
    aten.index_put_.default(view, indices, value) if indices else aten.copy_.default(view, value)


def _is_mask(key: Any) -> bool:
    return isinstance(key, Tensor) and key.dtype in (torch.bool, torch.uint8)


def _rank_of_selection(view: Tensor, indices: list[Tensor | None]) -> int:
    given = [index for index in indices if index is not None]
    taken = sum(index.dim() if _is_mask(index) else 1 for index in given)
    return view.dim() - taken + max((1 if _is_mask(index) else index.dim() for index in given), default=0)


def _is_sequence(key: Any) -> bool:
    return isinstance(key, Sequence) or (type(key).__name__ == "ndarray" and key.ndim > 0)


def _is_read_as_tuple(key: Any) -> bool:
    """PyTorch's rule for a list such as [rows, slice(2)]."""
    is_part = lambda item: item is None or item is ... or isinstance(item, (Tensor, slice)) or _is_sequence(item)  # noqa: E731
    return isinstance(key, tuple) or (
        isinstance(key, list) and len(key) <= _LONGEST_LIST_READ_AS_TUPLE and any(map(is_part, key))
    )


def _as_number(key: Any) -> Any:
    if isinstance(key, Tensor):
        return aten.item.default(key)
    return key if key is None or isinstance(key, SYMBOLS) else operator.index(key)


def _normalized(recorder: Recorder, key: Any, device: torch.device) -> Any:
    """None, Ellipsis, a slice, a bool, an int, or a tensor with at least one axis."""
    if _is_sequence(key):
        index = from_data(torch.tensor, recorder, key, device=device)
        return index if _is_mask(index) or index.dtype == torch.int64 else index.long()
    if isinstance(key, Tensor):
        if recorder.rank(key) > 0:
            return key
        return bool(aten.item.default(key)) if _is_mask(key) else aten.item.default(key)
    if isinstance(key, bool) or type(key).__name__ == "bool":
        return bool(key)
    return key if key is ... or isinstance(key, slice) else _as_number(key)


def _take_apart(recorder: Recorder, tensor: Tensor, key: Any) -> tuple[Tensor, list[Tensor | None]]:
    """The view that the numbers and slices take, and the tensors that index that."""
    keys = [_normalized(recorder, item, tensor.device) for item in (key if _is_read_as_tuple(key) else [key])]
    widths = [k.dim() if _is_mask(k) else int(not (k is None or k is ... or type(k) is bool)) for k in keys]
    if sum(widths) > tensor.dim():
        recorder.rank(tensor)
        raise IndexError(f"too many indices for tensor of dimension {tensor.dim()}")
    axis = 0
    indices: list[Tensor | None] = []
    for item, width in zip(keys, widths, strict=True):
        if isinstance(item, Tensor):
            indices.append(item)
        elif item is ...:
            later = sum(widths[next(i for i, k in enumerate(keys) if k is ...) :])
            width = recorder.rank(tensor) - axis - later
            indices += [None] * width
        elif item is None or type(item) is bool:
            tensor, width = aten.unsqueeze.default(tensor, axis), 1
            indices.append(None if item is None else torch.tensor([0] * item, dtype=torch.int64, device=tensor.device))
        elif isinstance(item, slice):
            start, stop, step = map(_as_number, (item.start, item.stop, item.step))
            if not (start is stop is step is None):
                tensor = aten.slice.Tensor(tensor, axis, start, stop, 1 if step is None else step)
            indices.append(None)
        else:
            tensor, width = aten.select.int(tensor, axis, item), 0
        axis += width
    while indices and indices[-1] is None:
        indices.pop()
    return tensor, indices
