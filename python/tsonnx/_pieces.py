"""The functions that cut a tensor into a number of pieces, which a trace fixes."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx._marker import Marker

_CHUNKS = (Tensor.chunk, torch.chunk, Tensor.unsafe_chunk, torch.unsafe_chunk)


def handlers(marker: Marker) -> dict[Any, Callable[..., Any]]:
    cutters: dict[Any, Callable[..., Any]] = {
        **dict.fromkeys((Tensor.unbind, torch.unbind, torch.unbind_copy), _unbind),
        **dict.fromkeys((Tensor.split, torch.split, Tensor.unsafe_split, torch.unsafe_split), _split),
        **dict.fromkeys((*_CHUNKS, Tensor.tensor_split, torch.tensor_split), _chunk),
    }
    return {function: functools.partial(cutter, marker) for function, cutter in cutters.items()}


def _unbind(marker: Marker, func: Any, input: Any, dim: int = 0) -> Any:
    pieces = func(input, dim)
    marker.note_count("unbind", input.size(dim))
    return pieces


def _split(marker: Marker, func: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    size, dim = _amount_and_dim(args, kwargs)
    if isinstance(size, Tensor) and size.dim() == 0:
        pieces = torch._VF.split(tensor, size, dim)  # type: ignore[attr-defined]  # Tensor.split calls int()
        marker.mark("bool", (tensor.size(dim) + (size - 1)) // size.clamp(min=1) == len(pieces))
        return pieces
    pieces = func(tensor, *args, **kwargs)
    if isinstance(size, int) and size > 0:
        marker.note_count("split", (tensor.size(dim) + (size - 1)) // size)
    return pieces


def _chunk(marker: Marker, func: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
    count, dim = _amount_and_dim(args, kwargs)
    pieces = func(input, *args, **kwargs)
    if isinstance(count, Tensor) and count.dim() == 0:
        marker.mark(func.__name__, count)
    elif isinstance(count, int) and count != len(pieces):
        marker.note_count("chunk", input.size(dim))
    elif func in _CHUNKS and count > 1:  # a short axis gives fewer pieces
        size = input.size(dim)
        marker.note_branch((size + (count - 1)) // count * (count - 1) < size.clamp(min=1))
    return pieces


def _amount_and_dim(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, int]:
    """The arguments of a function that splits, whose first has many names."""
    amount = args[0] if args else next((value for key, value in kwargs.items() if key != "dim"), None)
    return amount, args[1] if len(args) > 1 else kwargs.get("dim", 0)
