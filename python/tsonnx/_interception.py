"""Steps in wherever PyTorch's tracer would bake a value without a word."""

import contextlib
import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.jit._trace import TracerWarning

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
    Tensor.__dlpack__: "from_dlpack",
}
_READS_LENGTH: dict[Any, str] = {Tensor.__len__: "len", Tensor.__iter__: "iter"}
_FROM_DATA = {torch.tensor: 0, torch.as_tensor: 0, torch.asarray: 0, Tensor.new_tensor: 1}  # where the data is
_AUGMENTED: dict[Any, Callable[[Any, Any], Any]] = {
    Tensor.add_: operator.add,
    Tensor.sub_: operator.sub,
    Tensor.mul_: operator.mul,
    Tensor.div_: operator.truediv,
    Tensor.__idiv__: operator.truediv,
    Tensor.floor_divide_: operator.floordiv,
    Tensor.__ifloordiv__: operator.floordiv,
    Tensor.remainder_: operator.mod,
    Tensor.__imod__: operator.mod,
    Tensor.pow_: operator.pow,
    Tensor.__ipow__: operator.pow,
}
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
            **dict.fromkeys(_AUGMENTED, self._augmented),
            **dict.fromkeys((Tensor.unbind, torch.unbind), self._unbind),
            **dict.fromkeys((Tensor.split, torch.split), self._split),
            **dict.fromkeys((Tensor.__getitem__, Tensor.__setitem__), self._index),
            torch.numel: lambda _, input: input.numel(),
            Tensor.__deepcopy__: lambda _, tensor, __: tensor.detach().clone(),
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
                if not issubclass(category, TracerWarning):
                    show(message, category, *rest, **options)
                elif "to a Python float" in str(message) and not _callers.only_checks(frame := _callers.caller()):
                    self._tracer.mark_next_item_baked("float", _callers.in_library(frame))

            warnings.simplefilter("always", TracerWarning)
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

    def _index(self, func: Any, tensor: Tensor, index: Any, *value: Any) -> Any:
        """PyTorch reads a 0-d mask as a Python bool."""
        for item in index if isinstance(index, tuple) else (index,):
            if isinstance(item, Tensor) and item.dtype in (torch.bool, torch.uint8) and item.dim() == 0:
                self._mark("bool", item)
        return func(tensor, index, *value)

    # A trace fixes the number of pieces. At another the file fails to run, which is no wrong answer: so only a warning.
    def _unbind(self, func: Any, input: Any, dim: int = 0) -> Any:
        pieces = func(input, dim)
        self._tracer.mark_baked(input.size(dim), "unbind", True)
        return pieces

    def _split(self, func: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        pieces = func(tensor, *args, **kwargs)
        size = args[0] if args else next((value for key, value in kwargs.items() if key != "dim"), None)
        if isinstance(size, int) and size > 0:
            dim = args[1] if len(args) > 1 else kwargs.get("dim", 0)
            self._tracer.mark_baked((tensor.size(dim) + (size - 1)) // size, "split", True)
        return pieces

    def _from_data(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        data = args[_FROM_DATA[func]] if len(args) > _FROM_DATA[func] else kwargs.get("data")
        if isinstance(data, Tensor):
            return func(*args, **kwargs)
        with _untraced():
            constant = func(*args, **kwargs)
        return _stacked(data, constant).clone()  # so that writing to it leaves the trace's constant alone

    def _augmented(self, func: Any, target: Tensor, *args: Any, **kwargs: Any) -> Any:
        """`n += 1` rebinds a Python number, so it must not write to the tensor that stands for one."""
        if target.dim() == 0 and len(args) == 1 and not kwargs and self._tracer.is_number(target):
            return _AUGMENTED[func](target, args[0])
        return func(target, *args, **kwargs)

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
