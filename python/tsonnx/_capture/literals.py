"""torch.tensor([n, x[0]]) and its kin, which read their items where no mode sees it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._capture.containers import find
from tsonnx._capture.operators import aten
from tsonnx._capture.recorder import Recorder
from tsonnx._capture.symbols import SYMBOLS, plain

CONSTRUCTORS = (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor, Tensor.new)


def from_data(function: Callable[..., Tensor], _: Recorder, *args: Any, **kwargs: Any) -> Any:
    position = 1 if function in (Tensor.new_tensor, Tensor.new) else 0
    data = args[position] if len(args) > position else kwargs.get("data", kwargs.get("obj"))
    if function is Tensor.new and isinstance(data, (int, torch.Size)):
        return args[0].new_empty(data if isinstance(data, torch.Size) else args[1:], **kwargs)
    if isinstance(data, Tensor) or not find((Tensor, *SYMBOLS), data):
        return function(*args, **kwargs)
    with _torch.without_dispatch_modes():
        example = function(*plain(args), **plain(kwargs))
    return _stacked(data, {"dtype": example.dtype, "device": example.device})


def _stacked(data: Any, options: dict[str, Any]) -> Any:
    if isinstance(data, Tensor):
        return data.reshape([]).to(**options)
    if isinstance(data, SYMBOLS):
        return aten.scalar_tensor.default(data, **options)
    if not find((Tensor, *SYMBOLS), data):
        return torch.tensor(data, **options)
    return torch.stack([_stacked(item, options) for item in data])
