"""Steps in wherever PyTorch's tracer would bake a value without a word."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tsonnx import _callers
from tsonnx._diagnostics import refusal
from tsonnx._native import Tracer

# Python gets the value of the tensor arguments of these; the names are those that an error uses.
_READS_VALUES: dict[Any, str] = {
    Tensor.__bool__: "bool",
    Tensor.is_nonzero: "bool",
    torch.is_nonzero: "bool",
    Tensor.__contains__: "bool",
    Tensor.equal: "bool",
    torch.equal: "bool",
    Tensor.allclose: "bool",
    torch.allclose: "bool",
    Tensor.__int__: "int",
    Tensor.__index__: "int",
    Tensor.__float__: "float",
    Tensor.__complex__: "complex",
    Tensor.item: "item",
    Tensor.tolist: "tolist",
    Tensor.numpy: "numpy",
    Tensor.__array__: "numpy",
}
_READS_LENGTH: dict[Any, str] = {Tensor.__len__: "len", Tensor.__iter__: "iter"}
_FROM_DATA = {torch.tensor: 0, torch.as_tensor: 0, torch.asarray: 0, Tensor.new_tensor: 1}  # where the data is
_DATA: Any = Tensor.data


class Interceptor(torch.overrides.TorchFunctionMode):
    """Sees each call from the model into PyTorch. Being there also turns off the fused attention paths."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer
        self._handlers: dict[Any, Callable[..., Any]] = {
            **dict.fromkeys(_READS_VALUES, self._read_values),
            **dict.fromkeys(_READS_LENGTH, self._read_length),
            **dict.fromkeys(_FROM_DATA, self._from_data),
            Tensor.stride: self._stride,
            Tensor.storage_offset: self._storage_offset,
            _DATA.__get__: lambda _, tensor: tensor.detach(),
            _DATA.__set__: self._set_data,
        }

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        handler = self._handlers.get(func)
        if handler is None or not torch._C._is_tracing():
            return func(*args, **(kwargs or {}))
        return handler(func, *args, **(kwargs or {}))

    @contextlib.contextmanager
    def taking_tracer_warnings(self) -> Iterator[None]:
        """Silences them. One still matters: it alone shows that PyTorch reads a tensor given for a float."""
        with warnings.catch_warnings():
            show = warnings.showwarning

            def on_warning(message: Any, category: type[Warning], *rest: Any, **options: Any) -> None:
                if not issubclass(category, torch.jit.TracerWarning):
                    show(message, category, *rest, **options)
                elif "to a Python float" in str(message) and not _callers.only_checks(frame := _callers.caller()):
                    self._tracer.mark_next_item_baked("float", _callers.in_library(frame))

            warnings.simplefilter("always", torch.jit.TracerWarning)
            warnings.showwarning = on_warning
            yield

    def _mark(self, how: str, *values: Any) -> None:
        frame = _callers.caller()
        if not _callers.only_checks(frame):
            for value in values:
                if isinstance(value, Tensor):
                    self._tracer.mark_baked(value, how, _callers.in_library(frame))

    def _read_values(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        self._mark(_READS_VALUES[func], *args, *kwargs.values())
        with _untraced():
            return func(*args, **kwargs)

    def _read_length(self, func: Any, tensor: Tensor) -> Any:
        if tensor.dim() > 0:
            self._mark(_READS_LENGTH[func], tensor.size(0))
        with _untraced() if func is Tensor.__len__ else contextlib.nullcontext():
            return func(tensor)

    def _from_data(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        data = args[_FROM_DATA[func]] if len(args) > _FROM_DATA[func] else kwargs.get("data")
        if isinstance(data, Tensor):
            return func(*args, **kwargs)
        with _untraced():
            constant = func(*args, **kwargs)
        return _stacked(data, constant).clone()  # so that writing to it leaves the trace's constant alone

    def _stride(self, func: Any, tensor: Tensor, dim: int | None = None) -> Any:
        if dim is None:
            return tuple(self._stride(func, tensor, axis) for axis in range(tensor.dim()))
        return self._tracer.query("aten::stride", tensor, dim, func(tensor, dim))

    def _storage_offset(self, func: Any, tensor: Tensor) -> Tensor:
        return self._tracer.query("aten::storage_offset", tensor, None, func(tensor))

    def _set_data(self, *_: Any) -> None:
        frame = _callers.caller()
        raise refusal(
            f"{frame.f_code.co_filename}:{frame.f_lineno} assigns to a tensor's .data, which a trace cannot follow",
            "bind the new tensor to a name instead",
        )


def _holds_tensor(data: Any) -> bool:
    return isinstance(data, Tensor) or (isinstance(data, (list, tuple)) and any(map(_holds_tensor, data)))


def _stacked(data: Any, constant: Tensor) -> Tensor:
    """`constant`, which was made from the nested lists `data`, but following the tensors in them."""
    if not _holds_tensor(data):
        return constant
    if isinstance(data, Tensor):
        return data.detach().reshape([]).to(constant.dtype)
    with _untraced():
        rows = constant.unbind()
    return torch.stack([_stacked(item, row) for item, row in zip(data, rows, strict=True)])


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined]
