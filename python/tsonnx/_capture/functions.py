"""Sees the model's calls into PyTorch, through a function mode, for what no operator tells.

It is closed by default: a plain value that a call gives for a varying tensor is a symbol, a guard or a pin.
"""

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tsonnx import _torch
from tsonnx._capture import gradients, indexing, literals, operators, sites
from tsonnx._capture.containers import find, nested
from tsonnx._capture.memory import geometry, is_wrapper
from tsonnx._capture.operators import aten, read_element, schema_of
from tsonnx._capture.recorder import FIRST_FREE_SOURCE, VARIES, Recorder
from tsonnx._capture.symbols import SYMBOLS, Symbol, plain, symbol
from tsonnx._capture.tape import Kind, ReadForm, Result
from tsonnx._diagnostics import Diagnostic, ExportError

_ANY_TENSOR: Any = Tensor
_OPERATORS = (_torch.Overload, _torch.OverloadPacket)
_DIFFERENTIATING: frozenset[Any] = frozenset({torch.autograd.grad, torch.autograd.backward, Tensor.backward})
_PLAIN_TYPES = frozenset({Tensor, torch.nn.Parameter})
_LONGEST_LIST_FOLLOWED = 4096

# Their answers are the same for every input.
_STATIC = {
    *("dtype", "type", "element_size", "itemsize", "is_floating_point", "is_complex", "is_signed", "result_type"),
    *("device", "get_device", "is_cpu", "is_cuda", "is_xpu", "is_xla", "is_mps", "is_meta", "is_pinned"),
    *("layout", "is_nested", "is_sparse", "is_sparse_csr", "is_mkldnn", "is_quantized", "qscheme", "is_conj", "is_neg"),
    *("requires_grad", "grad", "grad_fn", "is_leaf", "is_inference", "names", "_version", "__hash__", "__dir__"),
}


def _size(recorder: Recorder, tensor: Tensor, dim: Any = None) -> Any:
    sizes = torch.Size(recorder.sizes(tensor)) if dim is None else recorder.size(tensor, int(dim))
    code = sites.caller().f_code
    if "_onnx_" in code.co_qualname and "torchvision" in code.co_filename:  # written for sizes that are tensors
        return nested(functools.partial(aten.scalar_tensor.default, dtype=torch.int64), sizes)
    return sizes


def _length(recorder: Recorder, tensor: Tensor) -> int:
    if recorder.rank(tensor) == 0:
        raise TypeError("len() of a 0-d tensor")
    size = recorder.size(tensor, 0)
    return size.node.read("len()") if isinstance(size, SYMBOLS) else size  # type: ignore[no-any-return]


def _count(recorder: Recorder, input: Tensor) -> Any:
    return _query(aten.numel.default, recorder, input)


def _query(op: Any, recorder: Recorder, *args: Any, **kwargs: Any) -> Any:
    """An operator that does not go through the dispatcher."""
    if isinstance(op, _torch.OverloadPacket):
        op = _torch.resolve_overload(op, plain(args), plain(kwargs))
    with _torch.without_dispatch_modes(), _torch.without_function_modes():
        return operators.call(recorder, op, args, kwargs)


def _stride(recorder: Recorder, tensor: Tensor, dim: Any = None) -> Any:
    if dim is None:
        return tuple(_stride(recorder, tensor, axis) for axis in range(recorder.rank(tensor)))
    return _query(aten.stride.int, recorder, tensor, dim)


def _is_contiguous(recorder: Recorder, tensor: Tensor, memory_format: Any = torch.contiguous_format) -> Any:
    return _query(aten.is_contiguous.memory_format, recorder, tensor, memory_format)


def _element_as(kind: Callable[[Any], Any], recorder: Recorder, tensor: Tensor) -> Any:
    return kind(read_element(recorder, tensor))


def _item(recorder: Recorder, tensor: Tensor) -> Any:
    element = read_element(recorder, tensor)
    return bool(element) if isinstance(element, bool) else element  # a symbol for a bool becomes a guard


def _index(recorder: Recorder, tensor: Tensor) -> int:
    if tensor.numel() != 1 or tensor.is_floating_point() or tensor.is_complex():
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return operator.index(read_element(recorder, tensor))


def _to_list(recorder: Recorder, tensor: Tensor) -> Any:
    if not recorder.sources_of(tensor) & VARIES or tensor.numel() > _LONGEST_LIST_FOLLOWED:
        return _contents(Tensor.tolist, recorder, tensor)
    if recorder.rank(tensor) == 0:
        return _item(recorder, tensor)
    return [_to_list(recorder, aten.select.int(tensor, 0, i)) for i in range(recorder.size(tensor, 0))]


def _contents(function: Any, recorder: Recorder, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    with _torch.without_dispatch_modes():
        if recorder.sources_of(tensor) & VARIES:
            how = "tolist()" if function is Tensor.tolist else "numpy()"
            recorder.pin(tensor, tensor.detach().clone(), how, ReadForm.OTHER)
        result = function(tensor, *args, **kwargs)
    if hasattr(result, "setflags"):
        result.setflags(write=False)  # the tape would miss the write
    return result


def _text(function: Any, recorder: Recorder, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    recorder.pin(tensor, None, "str()", ReadForm.TEXT)
    with _torch.without_dispatch_modes():
        return function(tensor, *args, **kwargs)


def _set_data(recorder: Recorder, tensor: Tensor, value: Tensor) -> None:
    """`x.data *= y` ends by setting what is there."""
    if value.data_ptr() != tensor.data_ptr() or geometry(value) != geometry(tensor):
        _refuse("assigns to a tensor's .data", recorder)


def _refuse(action: str, recorder: Recorder, *_: Any, **__: Any) -> None:
    raise recorder.refusal(f"the code {action}, which a recording cannot follow", "compute a new tensor with PyTorch")


_HANDLERS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys((Tensor.size, _ANY_TENSOR.shape.__get__), _size),
    **dict.fromkeys((Tensor.dim, _ANY_TENSOR.ndim.__get__), Recorder.rank),
    **dict.fromkeys((Tensor.numel, torch.numel), _count),
    Tensor.__len__: _length,
    Tensor.stride: _stride,
    Tensor.storage_offset: functools.partial(_query, aten.storage_offset.default),
    Tensor.is_contiguous: _is_contiguous,
    _ANY_TENSOR.nbytes.__get__: lambda recorder, tensor: _count(recorder, tensor) * tensor.element_size(),
    Tensor.item: _item,
    Tensor.__index__: _index,
    **{getattr(Tensor, f"__{kind.__name__}__"): functools.partial(_element_as, kind) for kind in (int, float, complex)},
    torch.sym_int: lambda recorder, a: math.trunc(read_element(recorder, a) if isinstance(a, Tensor) else a),
    Tensor.tolist: _to_list,
    **{function: functools.partial(_contents, function) for function in (Tensor.numpy, Tensor.__array__)},
    **{function: functools.partial(_text, function) for function in (Tensor.__repr__, Tensor.__format__)},
    Tensor.__getitem__: indexing.get_item,
    Tensor.__setitem__: indexing.set_item,
    **{function: functools.partial(literals.from_data, function) for function in literals.CONSTRUCTORS},
    Tensor.contiguous: lambda _, tensor, **kwargs: aten.contiguous.default(tensor, **kwargs),  # the binding may skip it
    Tensor.__deepcopy__: lambda _, tensor, __: tensor.detach().clone(),
    _ANY_TENSOR.data.__get__: lambda _, tensor: tensor.detach(),
    _ANY_TENSOR.data.__set__: _set_data,
    **{
        function: functools.partial(_refuse, f"writes to a tensor with {function.__name__}()")
        for function in (Tensor.apply_, Tensor.map_, Tensor.map2_)
    },
    Tensor.__dlpack__: functools.partial(_refuse, "hands a tensor to DLPack"),
}


class NeedsAutograd(ExportError):
    """Autograd takes operators apart and pins their sizes, so it is on only for a model that computes a gradient."""


def require_autograd(recorder: Recorder) -> None:
    if not recorder.uses_autograd:
        reason = "the model computes a gradient on a side of a branch that the example does not take"
        raise NeedsAutograd([Diagnostic(reason)])


class Functions(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self._inside: Any = None  # the function whose own code is running

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder, kwargs = self._recorder, kwargs or {}
        if not recorder.is_listening():
            return function(*args, **kwargs)
        if types and not _PLAIN_TYPES.issuperset(types) and _torch.is_torch_function_enabled():
            return self._through_subclass(function, types, args, kwargs)
        if _torch.is_under_transform():
            raise recorder.refusal(
                "the code calls a transform of torch.func, which a recording cannot follow",
                "take derivatives with torch.func.grad or torch.autograd.grad",
            )
        handler = _HANDLERS.get(function)
        if function in _DIFFERENTIATING:
            require_autograd(recorder)
        if handler is None and inspect.isfunction(function) and function is not self._inside:
            if function in _DIFFERENTIATING and kwargs.get("create_graph"):
                with gradients.autograd(recorder):
                    return self._look_inside(function, types, args, kwargs)
            return self._look_inside(function, types, args, kwargs)
        if (
            recorder.uses_autograd
            and torch.is_grad_enabled()
            and any(tensor.requires_grad for tensor in find(Tensor, (args, kwargs)))
        ):
            return self._with_autograd(handler, function, args, kwargs)
        return self._call(handler, function, args, kwargs)

    def _look_inside(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """A method such as unflatten ends in a call of its namesake in C++, which comes here under the same name."""
        outer, self._inside = self._inside, function
        try:
            with self:
                return torch.overrides.redispatch_function(function, types, args, kwargs)  # type: ignore[no-untyped-call]
        finally:
            self._inside = outer

    def _through_subclass(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Its results are mostly those of the last operator, given another class."""
        subclass = next(kind for kind in types if kind not in _PLAIN_TYPES)
        if subclass.__torch_function__ is _torch.disabled_torch_function:
            return self.__torch_function__(function, (), args, kwargs)
        first = len(self._recorder.steps)
        with self:
            result = subclass.__torch_function__(function, types, args, kwargs)
        with _torch.without_function_modes():
            for tensor in find(Tensor, result):
                self._recorder.tensors.bind_to_latest(tensor, since=first)
        return result

    def _with_autograd(self, handler: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """It keeps real sizes for its backward pass, so all of them are pinned."""
        recorder, name = self._recorder, name_of(function)
        if name in gradients.FORMS:
            with self:
                if (result := gradients.FORMS[name](*args, **kwargs)) is not None:
                    return result
        if name.rstrip("_") in gradients.BROADCASTING:
            args = gradients.broadcast(recorder, args, in_place=name.endswith("_"))
        read = lambda leaf: leaf.node.read("autograd") if isinstance(leaf, SYMBOLS) else leaf  # noqa: E731
        args, kwargs = nested(read, (args, kwargs))
        with _torch.without_function_modes():
            recorder.pin_sizes(find(Tensor, (args, kwargs)), "autograd")
        with gradients.autograd(recorder):
            return self._call(handler, function, args, kwargs)

    def _call(self, handler: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        recorder = self._recorder
        first, sources_read = len(recorder.steps), recorder.sources_read
        try:
            if handler is not None:
                return handler(recorder, *args, **kwargs)
            result = function(*args, **kwargs)
        except Exception:
            recorder.has_failed = True
            raise
        if len(recorder.steps) > first + 1:
            _follow_arguments(recorder, name_of(function), first, args, kwargs)
            recorder.sources_read = sources_read | _sources_read_since(recorder, first)
        elif len(recorder.steps) == first and result is not None and not isinstance(result, Tensor):
            return _unseen_answer(recorder, function, args, kwargs, result)
        # PyTorch wraps a node that comes back from C++ in its own class.
        return symbol(result.node) if isinstance(result, SYMBOLS) and not isinstance(result, Symbol) else result


def name_of(function: Any) -> str:
    name: str = getattr(function, "__name__", "")
    return function.__self__.__name__ if name == "__get__" else name.partition(".")[0]


def _unseen_answer(recorder: Recorder, function: Any, args: Any, kwargs: dict[str, Any], answer: Any) -> Any:
    """What no operator gave, such as data_ptr()."""
    name = name_of(function)
    if name in _STATIC or name.startswith("_record_function") or find(Tensor, answer):
        return answer
    if isinstance(function, _OPERATORS):
        return _query(function, recorder, *args, **kwargs)
    for tensor in find(Tensor, (args, kwargs)):
        if not is_wrapper(tensor):
            recorder.pin(tensor, None, f"{name}()", ReadForm.TEXT)
    return answer


def _sources_read_since(recorder: Recorder, first: int) -> int:
    reads = [step.operands for step in recorder.steps[first:] if step.kind in (Kind.GUARD, Kind.PIN)]
    return recorder.sources_of(reads)


def _follow_arguments(recorder: Recorder, name: str, first: int, args: Any, kwargs: dict[str, Any]) -> None:
    """PyTorch has pinned numbers for parameters such as avg_pool1d's kernel_size. Puts them back on the tape."""
    steps = recorder.steps
    pins = {steps[i].operands[0]: i for i in range(first, len(steps)) if steps[i].kind is Kind.PIN}
    position, op = recorder.last_call
    if not pins or position < first or (schema := schema_of(op)).name != name:
        return
    pinned = {step: steps[i].detail.answer for step, i in pins.items() if i < position and type(step) is Result}
    elements = {
        steps[step].operands[0]: step for step in pinned if steps[step].detail is recorder.operator("aten::item.")
    }
    followed: list[Result] = []

    def follow(given: Any, recorded: Any) -> Any:
        if isinstance(recorded, list):
            items = given if isinstance(given, (list, tuple)) else [given] * len(recorded)
            return list(map(follow, items, recorded)) if len(items) == len(recorded) else recorded
        if type(recorded) not in (int, float):
            return recorded
        entry = recorder.tensors.results.get(given) if isinstance(given, Tensor) else None
        step = given.node.result if isinstance(given, SYMBOLS) else elements.get(entry[0]) if entry else None
        if step not in pinned or pinned[step] != recorded or recorder.sources_of(step) >= FIRST_FREE_SOURCE:
            return recorded
        followed.append(step)
        return step

    given = schema.operands(args, kwargs) if len(args) <= len(schema.names) else []
    operands = list(map(follow, given, steps[position].operands))
    uses = [leaf for leaf in find(SYMBOLS, (args, kwargs)) if leaf.node.result in pinned]
    if not followed or any(leaf.node.result not in followed for leaf in uses):
        return
    recorder.rewrite(position, operands)
    for i in range(first, position):
        if steps[i].kind is Kind.PIN and steps[i].operands[0] in followed:
            recorder.erase(i)
