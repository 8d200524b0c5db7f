"""A size is a tensor while it is traced, which code such as `isinstance(n, int)` can tell. Here it is an int again."""

from typing import Any

import torch
from torch import Tensor

from tsonnx._marker import untraced

_SHAPE: Any = Tensor.shape
READS_SIZES = frozenset({Tensor.size, _SHAPE.__get__, Tensor.numel, torch.numel, Tensor.stride, Tensor.storage_offset})


class PlainSizes(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in READS_SIZES or func is torch.nn.functional.interpolate:  # which rounds otherwise if traced
            with untraced():
                return func(*args, **(kwargs or {}))
        return func(*args, **(kwargs or {}))
