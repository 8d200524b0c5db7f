"""An autograd.Function with a `symbolic` method is recorded as one operator, which that method exports."""

import functools
import itertools
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx._capture.recorder import Recorder
from tsonnx._capture.symbols import SYMBOLS, plain
from tsonnx._interrupts import Interrupts
from tsonnx._native import Options
from tsonnx._symbolics import Graph, Value, adapt, results_of, written_for_torch_onnx

_OP = "tsonnx_python::function"

_TENSOR, _NUMBER = object(), object()  # stand for the arguments that are inputs of the operator

# An operator cannot hold a Python function, so it holds a key to these. An entry lives as long as its export.
_keys = itertools.count()
_forwards = weakref.WeakValueDictionary[int, Callable[[list[Tensor]], list[Tensor]]]()
_symbolics = weakref.WeakValueDictionary[int, Callable[[Graph, list[Value]], list[Value]]]()


@functools.cache
def _library() -> torch.library.Library:
    library: Any = torch.library.Library("tsonnx_python", "FRAGMENT")  # type: ignore[no-untyped-call]
    library.define("function(int key, Tensor[] inputs) -> Tensor[]")
    library.impl("function", lambda key, inputs: _forwards[key](inputs), "CompositeExplicitAutograd")
    return library  # type: ignore[no-any-return]


def register(options: Options, interrupts: Interrupts) -> None:
    _library()
    symbolic = written_for_torch_onnx(lambda graph, key, inputs: _symbolics[key](graph, inputs), options.opset)
    options.add_symbolic(_OP, interrupts.guard(adapt(symbolic)))


class _Call:
    """One call, which is the same in every recording that comes to it."""

    def __init__(self, function: Any, original: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function, self._original = function, original
        self.arguments = [
            _TENSOR if isinstance(a, Tensor) else _NUMBER if isinstance(a, SYMBOLS) else plain(a) for a in args
        ]
        self.returns_tuple = False
        self._types: list[tuple[torch.dtype, int]] = []
        self.key = next(_keys)
        _forwards[self.key], _symbolics[self.key] = self._callbacks = self._forward, self._export

    def _fill(self, inputs: list[Any], number: Callable[[Any], Any]) -> list[Any]:
        rest = iter(inputs)
        return [next(rest) if a is _TENSOR else number(next(rest)) if a is _NUMBER else a for a in self.arguments]

    def _forward(self, inputs: list[Tensor]) -> list[Tensor]:
        result = self._original(*self._fill([tensor.clone() for tensor in inputs], Tensor.item))
        self.returns_tuple = isinstance(result, tuple)
        outputs = list(result) if self.returns_tuple else [result]
        self._types = [(output.dtype, output.dim()) for output in outputs]
        return outputs

    def _export(self, graph: Graph, inputs: list[Value]) -> list[Value]:
        values = results_of(self.function.symbolic(graph, *self._fill(inputs, lambda value: value)))
        for value, (dtype, rank) in zip(values, self._types, strict=True):
            if value.shape is None:
                value.setType(dtype, [None] * rank)
        return values


class SymbolicFunctions:
    """The calls of such functions in one export. Any other autograd.Function is exported as its `forward`."""

    def __init__(self) -> None:
        self._calls: dict[int, list[_Call]] = {}  # by the position of their step

    def as_one_operator(self, recorder: Recorder, function: Any, forward: Callable[..., Any]) -> Callable[..., Any]:
        takes_context = function.setup_context is torch.autograd.Function.setup_context

        @functools.wraps(forward)
        def recorded(*args: Any, **kwargs: Any) -> Any:
            original = functools.partial(forward, *args[:takes_context], **kwargs)
            return self._call(recorder, function, original, args[takes_context:])

        return recorded

    def _call(self, recorder: Recorder, function: Any, original: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        """A number that the tape follows reaches the symbolic as a 0-d tensor."""
        new, earlier = _Call(function, original, args), self._calls.setdefault(len(recorder.steps), [])
        call = next((c for c in earlier if c.function is function and _same(c.arguments, new.arguments)), new)
        if call is new:
            earlier.append(new)
        inputs = [
            a if isinstance(a, Tensor) else torch.tensor(a, dtype=torch.float64 if isinstance(a, float) else None)
            for a in args
            if isinstance(a, (Tensor, *SYMBOLS))
        ]
        outputs = torch.ops.tsonnx_python.function(call.key, inputs)
        return tuple(outputs) if call.returns_tuple else outputs[0]


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, (list, tuple)) and type(a) is type(b):
        return len(a) == len(b) and all(map(_same, a, b))
    return a is b or (type(a) is type(b) and isinstance(a, (int, float, str)) and a == b)
