"""Follows vmap of a rule on single elements, as attention masks are built, by broadcasting.

A mapped tensor has its own axes, and then one for each vmap that it is under, with the outermost last.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tsonnx import _torch
from tsonnx._capture.containers import find
from tsonnx._capture.functions import name_of
from tsonnx._capture.memory import IdentityMap
from tsonnx._capture.operators import aten
from tsonnx._capture.recorder import Recorder, current

_ELEMENTWISE = {
    *("add", "sub", "rsub", "mul", "div", "floordiv", "floor_divide", "mod", "remainder", "neg", "abs"),
    *("eq", "ne", "lt", "le", "gt", "ge", "minimum", "maximum", "clamp", "to", "bool", "long", "float"),
    *("and", "rand", "or", "ror", "xor", "invert", "logical_and", "logical_or", "logical_not"),
}


class _Elements(TorchFunctionMode):
    """Refuses every call that could tell a mapped element from a tensor without axes."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self._ranks = IdentityMap[int]()  # of the mapped tensors, as the code sees them
        self._sizes: list[Any] = []  # of each vmap, from the innermost

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, tensors = name_of(function).removeprefix("__").removesuffix("__"), find(Tensor, (args, kwargs))
        if name in ("dtype", "device", "new_ones", "new_zeros") or all(self._ranks.get(t) is None for t in tensors):
            return function(*args, **(kwargs or {}))
        if name == "getitem":
            table, indices = args[0], args[1] if isinstance(args[1], tuple) else args[1:]
            are_positions = all(self._is_element(index) and index.dtype is torch.int64 for index in indices)
            self._require(are_positions and self._ranks.get(table) is None and len(indices) == table.dim())
            result = aten.index.Tensor(table, indices)
        else:
            is_elementwise = name in _ELEMENTWISE or (name == "where" and len(args) == 3)
            self._require(is_elementwise and "out" not in (kwargs or {}) and all(map(self._is_element, tensors)))
            result = function(*args, **(kwargs or {}))
        self._ranks.set(result, 0)
        return result

    def _is_element(self, value: Any) -> bool:
        rank = self._ranks.get(value)
        return isinstance(value, Tensor) and (value.dim() if rank is None else rank) == 0

    def _require(self, condition: bool) -> None:
        if not condition:
            raise self._recorder.refusal(
                "the code calls vmap on more than a rule for single elements, which a recording cannot follow",
                "write it with broadcasting",
            )

    def map(self, function: Callable[..., Any], axes: Any, args: list[Any], *, is_plain: bool) -> Tensor:
        """The mode must be off."""
        axes = axes if isinstance(axes, tuple) else (axes,) * len(args)
        mapped = [i for i, axis in enumerate(axes) if axis is not None]
        self._require(is_plain and len(axes) == len(args) and bool(mapped))
        for i in mapped:
            self._require(axes[i] == 0 and isinstance(args[i], Tensor) and self._ranks.get(args[i]) is None)
            self._require(args[i].dim() == 1)
        outer = self._sizes
        sizes = self._sizes = [args[mapped[0]].size(0), *outer]
        for i in mapped:
            args[i] = args[i][(slice(None), *[None] * len(outer))]
            self._ranks.set(args[i], 0)
        try:
            with self:
                result = function(*args)
        finally:
            self._sizes = outer
        self._require(isinstance(result, Tensor) and (self._ranks.get(result) is not None or result.dim() == 0))
        rank = self._ranks.get(result) or 0
        mapped_result: Tensor = result.expand(*[-1] * rank, *sizes).movedim(rank, 0)
        if outer:
            self._ranks.set(mapped_result, rank + 1)
        return mapped_result


def following(original: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps what every function that vmap has made calls."""

    def vmap(function: Any, axes: Any, out_axes: Any, randomness: str, chunk: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (recorder := current.recorder) is None:
            return original(function, axes, out_axes, randomness, chunk, *args, **kwargs)
        is_plain = out_axes == 0 and randomness == "error" and not kwargs and not recorder.uses_autograd
        if not isinstance(_torch.current_function_mode(), _Elements):  # type: ignore[no-untyped-call]
            return _Elements(recorder).map(function, axes, list(args), is_plain=is_plain)
        with _torch.top_function_mode_popped() as mode:
            return mode.map(function, axes, list(args), is_plain=is_plain)

    return vmap
