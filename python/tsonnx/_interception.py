"""Steps in wherever PyTorch's tracer would bake a value without a word."""

import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any, cast

import torch
from torch import Tensor

from tsonnx import _callers, _pieces, _torch_ops
from tsonnx._diagnostics import ExportError, refusal
from tsonnx._marker import Marker, flat, untraced
from tsonnx._native import Tracer, watch_function_caches
from tsonnx._numbers import Numbers
from tsonnx._plain_sizes import READS_SIZES

# Python gets the value of the tensor arguments of these; the names are those that an error uses.
_READS_VALUES: dict[Any, str] = {
    Tensor.__bool__: "bool",
    Tensor.is_nonzero: "bool",
    torch.is_nonzero: "bool",
    Tensor.__contains__: "__contains__",
    Tensor.equal: "equal",
    torch.equal: "equal",
    Tensor.allclose: "allclose",
    torch.allclose: "allclose",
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
_TAKES_LISTS: dict[Any, int] = {torch.roll: 1, Tensor.roll: 1} | {  # and their length
    function: rank
    for rank in (1, 2, 3)
    for name in (
        "avg_pool{}d",
        "max_pool{}d",
        "max_pool{}d_with_indices",
        "adaptive_avg_pool{}d",
        "adaptive_max_pool{}d",
    )
    for owner in (torch, torch._C._nn, torch.nn.functional)
    if (function := getattr(owner, name.format(rank), None))
}
_DATA: Any = Tensor.data
_NBYTES: Any = Tensor.nbytes


class Interceptor(torch.overrides.TorchFunctionMode):
    """Sees each call from the model into PyTorch. Being there also turns off the fused attention paths."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer, self._marker = tracer, Marker(tracer)
        self._operator = functools.partial(_torch_ops.call, self._marker, self)
        self._items: dict[int, tuple[Tensor, int]] | None = None  # read in the call at hand, with their readers before
        self.first_size_read: tuple[str, int] | None = None  # outside installed packages
        self._refusal: ExportError | None = None  # from a listener, which cannot raise
        self._handlers: dict[Any, Callable[..., Any]] = {
            **dict.fromkeys(_READS_VALUES, self._read_values),
            **dict.fromkeys(_READS_LENGTH, self._read_length),
            **dict.fromkeys(_FROM_DATA, self._from_data),
            **Numbers(self._marker, self).handlers(),
            **{function: functools.partial(_with_lists, length) for function, length in _TAKES_LISTS.items()},
            **_pieces.handlers(self._marker),
            **dict.fromkeys((Tensor.resize_, Tensor.resize_as_), self._resize),
            **dict.fromkeys((Tensor.is_same_size, torch.is_same_size), self._same_size),
            **dict.fromkeys((_DATA.__set__, Tensor.apply_, Tensor.map_, Tensor.map2_), _refuse_write),
            **dict.fromkeys(
                (Tensor.q_scale, torch.q_scale, Tensor.q_zero_point, torch.q_zero_point), self._quantization
            ),
            torch.nn.functional.interpolate: self._interpolate,
            Tensor.new: self._new,
            _NBYTES.__get__: lambda _, tensor: tensor.numel() * tensor.element_size(),
            Tensor.__getitem__: self._index,
            Tensor.__setitem__: self._assign,
            **dict.fromkeys((Tensor.copy_, Tensor.index_put_), self._copy),
            torch.numel: lambda _, input: input.numel(),
            Tensor.__deepcopy__: lambda _, tensor, __: tensor.detach().clone(),
            Tensor.is_contiguous: self._is_contiguous,
            Tensor.stride: self._stride,
            Tensor.storage_offset: self._storage_offset,
            _DATA.__get__: lambda _, tensor: tensor.detach(),
        }

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        original, tensor_class = Tensor.__hash__, cast(Any, Tensor)
        tensor_class.__hash__ = lambda tensor: self._hash(original, tensor)  # which no mode gets to see
        watch_function_caches(True)
        try:
            with self:
                yield
        finally:
            watch_function_caches(False)
            tensor_class.__hash__ = original
            if self._refusal is not None:  # the cause of any failure that followed
                raise self._refusal

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not torch._C._is_tracing():
            return func(*args, **kwargs)
        if self.first_size_read is None and func in READS_SIZES and not _callers.in_library(frame := _callers.caller()):
            self.first_size_read = frame.f_code.co_filename, frame.f_lineno
        handler = self._operator if _torch_ops.is_operator(func) else self._handlers.get(func)
        is_python = inspect.isfunction(func) and func.__module__ != "torch._tensor"
        if handler is None and is_python and all(t is Tensor for t in types):
            return self._look_inside(func, types, args, kwargs)
        outer, items = self._items, dict[int, tuple[Tensor, int]]()
        self._items = items
        try:
            result = handler(func, *args, **kwargs) if handler else func(*args, **kwargs)
        finally:
            self._items = outer
        if dropped := [item for item, readers in items.values() if self._tracer.count_readers(item) == readers]:
            self._marker.mark("argument", *dropped)
        return result

    def on_item(self, tensor: Tensor) -> None:
        """PyTorch reads a tensor that is given for a number. The trace follows it only if an operator then takes it."""
        if self._items is None:
            self._marker.mark("argument", tensor)
        else:
            self._items.setdefault(id(tensor), (tensor, self._tracer.count_readers(tensor)))

    def on_number_alias(self, _: Tensor) -> None:
        """torch.LongTensor(n), which no mode sees, takes a traced size for the data and not for the length."""
        if self._items is None and self._refusal is None:
            frame = _callers.caller()
            self._refusal = refusal(
                "the code gives a size to a constructor such as torch.Tensor(n), which a trace cannot follow",
                "use torch.empty(n, dtype=...)",
                file=frame.f_code.co_filename,
                line=frame.f_lineno,
            )

    def _hash(self, by_identity: Callable[[Tensor], int], tensor: Tensor) -> int:
        """A size must be found under its value in a table. A function's cache had better miss, and be traced."""
        with torch._C.DisableTorchFunction():
            if not (torch._C._is_tracing() and self._marker.is_number(tensor)) or _callers.hashes_for_cache():
                return by_identity(tensor)
            self._marker.mark("hash", tensor)
            return hash(self._marker.value_of(tensor))

    def _look_inside(self, func: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Sees the calls that a function such as those in torch.nn.functional makes. Some take no traced size."""
        redispatch: Any = torch.overrides.redispatch_function
        try:
            with self:
                return redispatch(func, types, args, kwargs)
        except TypeError:
            args, kwargs = (
                self._marker.as_numbers(args),
                {name: self._marker.as_numbers(value) for name, value in kwargs.items()},
            )
        with self:
            return redispatch(func, types, args, kwargs)

    def _read_values(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        is_condition = func is Tensor.item and args[0].dtype == torch.bool
        self._marker.mark("bool" if is_condition else _READS_VALUES[func], *args, *kwargs.values())
        with untraced():
            return func(*(map(self._marker.unrounded, args) if len(args) == 1 else args), **kwargs)

    def _read_length(self, func: Any, tensor: Tensor) -> Any:
        if tensor.dim() > 0:
            self._marker.mark(_READS_LENGTH[func], tensor.size(0))
        with untraced() if func is Tensor.__len__ else contextlib.nullcontext():
            return func(tensor)

    def _index(self, func: Any, tensor: Tensor, index: Any, *value: Any) -> Any:
        return func(tensor, self._traceable(index), *value)

    def _traceable(self, index: Any) -> Any:
        """PyTorch reads a 0-d mask as a Python bool, and a list that holds a traced size as a tuple."""
        if isinstance(index, tuple):
            return tuple(map(self._traceable, index))
        if isinstance(index, list) and _holds_tensor(index) and all(map(self._is_size, index)):
            return self._from_data(torch.tensor, index)
        if isinstance(index, Tensor) and index.dtype in (torch.bool, torch.uint8) and index.dim() == 0:
            self._marker.mark("bool", index)
        return index

    def _is_size(self, value: Any) -> bool:
        if isinstance(value, Tensor):
            return value.dim() == 0 and value.dtype == torch.int64 and self._tracer.is_number(value)
        return type(value) is int

    def _assign(self, func: Any, tensor: Tensor, index: Any, value: Any) -> None:
        """PyTorch would record the example's sizes as it fits the value to the target, which needs only its rank."""
        index = self._traceable(index)
        if not isinstance(value, Tensor) or value.dim() == 0:
            func(tensor, index, value)
            return
        with untraced():
            extra_axes = value.dim() - tensor[index].dim()
        source = torch.ops.aten.alias(value)
        for _ in range(extra_axes):
            source = source.select(0, 0)
        func(tensor, index, value)
        self._tracer.replace_assigned(source)

    def _copy(self, func: Any, target: Tensor, *args: Any, **kwargs: Any) -> Any:
        """Keeps a view that the code takes of the source from passing for the one that `x[i] = y` records."""

        def apart(value: Any) -> Any:
            return torch.ops.aten.alias(value) if isinstance(value, Tensor) and value.dim() > 0 else value

        return func(target, *map(apart, args), **{name: apart(value) for name, value in kwargs.items()})

    def _from_data(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        data = args[_FROM_DATA[func]] if len(args) > _FROM_DATA[func] else kwargs.get("data")
        if isinstance(data, Tensor):
            if func in (torch.as_tensor, torch.asarray) and args and self._marker.is_number(data):
                args = (data.clone(), *args[1:])  # a number shares no memory with the tensor made from it
            return func(*args, **kwargs)
        with untraced():
            constant = func(*args, **kwargs)
        return _stacked(data, constant).clone()  # so that writing to it leaves the trace's constant alone

    def _new(self, func: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        sizes = args[0] if len(args) == 1 and isinstance(args[0], torch.Size) else args
        if sizes and not kwargs and all(map(self._is_size, sizes)):
            return tensor.new_empty(sizes)
        return func(tensor, *args, **kwargs)

    def _interpolate(self, func: Any, input: Tensor, **kwargs: Any) -> Any:
        """Where PyTorch turns the scales into sizes, it does so in float32 if it is traced, and in float64 if not."""

        def scaled(size: Any, scale: Any) -> Any:
            is_tensor = isinstance(scale, Tensor) and not self._marker.is_number(scale)
            return (size * scale if is_tensor else size.double() * self._marker.in_float64(scale)).long()

        scales = kwargs["scale_factor"]
        makes_sizes = kwargs["recompute_scale_factor"] or kwargs["mode"] == "area"
        if makes_sizes and scales is not None and kwargs["size"] is None:
            sizes = input.shape[2:]
            scales = scales if isinstance(scales, (list, tuple)) else [scales] * len(sizes)
            size = [scaled(n, scale) for n, scale in zip(sizes, scales, strict=True)]
            kwargs |= {"size": size, "scale_factor": None, "recompute_scale_factor": None}
        return self._look_inside(func, (Tensor,), (input,), kwargs)

    def _resize(self, func: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        """The tracer makes a constant of the result."""
        templates = [value for value in (*args, *kwargs.values()) if isinstance(value, Tensor)]
        self._marker.mark(func.__name__, tensor, *(size for template in templates for size in template.shape))
        return func(tensor, *args, **kwargs)

    def _same_size(self, func: Any, input: Tensor, other: Tensor) -> Any:
        if input.dim() == other.dim():
            self._marker.mark("bool", *map(operator.eq, input.shape, other.shape))
        return func(input, other)

    def _is_contiguous(self, func: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        """The answer can change where a size becomes or ceases to be 1, and where a slice takes all of its base."""
        with untraced():
            answer, sizes = func(tensor, *args, **kwargs), tensor.shape
        self._marker.note_branch(*(tensor.size(axis) > 1 for axis, size in enumerate(sizes) if size <= 1 or not answer))
        if tensor._base is not None:
            self._marker.note_branch(tensor.numel() == tensor._base.numel())
        return answer

    def _stride(self, func: Any, tensor: Tensor, dim: int | None = None) -> Any:
        if dim is None:
            return tuple(self._stride(func, tensor, axis) for axis in range(tensor.dim()))
        return self._tracer.query("aten::stride", tensor, dim, func(tensor, dim))

    def _quantization(self, func: Any, input: Tensor) -> Any:
        answer = func(input)
        self._marker.mark(func.__name__, self._tracer.query(f"aten::{func.__name__}", input, None, answer))
        return answer

    def _storage_offset(self, func: Any, tensor: Tensor) -> Tensor:
        return self._tracer.query("aten::storage_offset", tensor, None, func(tensor))


@contextlib.contextmanager
def checks_taking_tensors() -> Iterator[None]:
    """torch._check and its kin, which max_unpool2d calls, reject a condition on traced sizes for being a tensor."""
    original = torch._check_with

    def check_with(error_type: Any, cond: Any, message: Any) -> None:
        with untraced():
            original(error_type, bool(cond) if isinstance(cond, Tensor) else cond, message)

    torch._check_with = check_with
    try:
        yield
    finally:
        torch._check_with = original


def _refuse_write(func: Any, *_: Any, **__: Any) -> None:
    frame = _callers.caller()
    action = "assigns to a tensor's .data" if func == _DATA.__set__ else f"writes to a tensor with {func.__name__}()"
    raise refusal(
        f"the code {action}, which a trace cannot follow",
        "compute a new tensor, and bind it to a name",
        file=frame.f_code.co_filename,
        line=frame.f_lineno,
    )


def _with_lists(length: int, func: Any, *args: Any, **kwargs: Any) -> Any:
    """The tracer follows a size in a list, but not one given for the whole list, as in avg_pool2d(x, x.size(2))."""

    def listed(value: Any) -> Any:
        is_size = isinstance(value, Tensor) and value.dim() == 0 and value.dtype == torch.int64
        return (value,) * length if is_size else value

    keywords = {
        name: value if name in ("input", "divisor_override") else listed(value) for name, value in kwargs.items()
    }
    return func(*args[:1], *map(listed, args[1:]), **keywords)


def _holds_tensor(data: Any) -> bool:
    return any(isinstance(leaf, Tensor) for leaf in flat(data))


def _stacked(data: Any, constant: Tensor) -> Tensor:
    """`constant`, which was made from the nested lists `data`, but following the tensors in them."""
    if not _holds_tensor(data):
        return constant
    if isinstance(data, Tensor):
        return data.detach().reshape([]).to(constant.dtype)
    with untraced():
        rows = constant.unbind()
    return torch.stack([_stacked(item, row) for item, row in zip(data, rows, strict=True)])
