"""Calls through torch.ops, whose numbers the tracer does not follow."""

from typing import Any

import torch
from torch import Tensor

from tsonnx._marker import Marker, flat

_SAME_AS_METHODS = {
    *("size", "numel", "stride", "storage_offset", "is_contiguous", "is_same_size"),
    *("chunk", "unbind", "q_scale", "q_zero_point"),
}
_READING_OPERATORS = {"item", "_local_scalar_dense", "is_nonzero", "equal", "allclose", "Bool", "Int", "Float"}


def is_operator(func: Any) -> bool:
    return isinstance(func, (torch._ops.OpOverload, torch._ops.OpOverloadPacket))


def call(marker: Marker, mode: torch.overrides.TorchFunctionMode, func: Any, *args: Any, **kwargs: Any) -> Any:
    namespace, name = getattr(func, "overloadpacket", func)._qualified_op_name.split("::")
    method = name.removeprefix("sym_")
    if namespace == "aten" and method in _SAME_AS_METHODS and args and isinstance(args[0], Tensor):
        tensor, *rest = args
        if method == "is_contiguous" and rest:
            kwargs["memory_format"] = rest.pop()
        with mode:
            answer = getattr(tensor, method)(*rest, **kwargs)
        return list(answer) if isinstance(answer, tuple) else answer
    try:
        result = func(*args, **kwargs)
    except RuntimeError:  # a schema takes no tensor for a number
        if not any(map(marker.is_number, flat((*args, *kwargs.values())))):
            raise
        result = func(*marker.as_numbers(args), **{key: marker.as_numbers(value) for key, value in kwargs.items()})
    reads = name in _READING_OPERATORS if namespace in ("aten", "prim") else True
    if reads and any(isinstance(leaf, (int, float, complex)) for leaf in flat(result)):
        marker.mark(f"{namespace}::{name}", *flat((*args, *kwargs.values())))
    return result
