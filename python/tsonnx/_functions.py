"""An autograd.Function with a `symbolic` method is traced as one operator, which that method exports."""

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tsonnx._symbolics import Graph, Value, results_of

OP = "tsonnx_python::function"

# An operator cannot hold a Python function, so it holds a key to these. An entry lives as long as its trace.
_keys = itertools.count()
_forwards = weakref.WeakValueDictionary[int, Callable[[list[Tensor]], list[Tensor]]]()
_symbolics = weakref.WeakValueDictionary[int, Callable[[Graph, list[Value]], list[Value]]]()


@functools.cache
def _library() -> torch.library.Library:
    library: Any = torch.library.Library("tsonnx_python", "FRAGMENT")  # type: ignore[no-untyped-call]
    library.define("function(int key, Tensor[] inputs) -> Tensor[]")
    library.impl("function", lambda key, inputs: _forwards[key](inputs), "CompositeExplicitAutograd")
    return library  # type: ignore[no-any-return]


def run_symbolic(graph: Graph, key: int, inputs: list[Value]) -> list[Value]:
    return _symbolics[key](graph, inputs)


class SymbolicFunctions:
    """The calls of such functions in one trace. Any other autograd.Function is exported as its `forward`."""

    def __init__(self) -> None:
        self.calls: list[object] = []  # keeps their entries alive

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        # Function.apply defers to this class, also where the model has kept a bound `apply` from earlier.
        base: Any = torch.autograd.function._SingleLevelFunction

        def apply(function: Any, *args: Any, **kwargs: Any) -> Any:
            inherited: Any = super(base, function)
            original = functools.partial(inherited.apply, **kwargs)
            if hasattr(function, "symbolic") and torch._C._is_tracing():
                return self._record(original, function.symbolic, args)
            return original(*args)

        base.apply = classmethod(apply)
        try:
            yield
        finally:
            del base.apply

    def _record(self, original: Callable[..., Any], symbolic: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        returns_tuple = False

        def fill(inputs: list[Any]) -> list[Any]:
            remaining = iter(inputs)
            return [next(remaining) if isinstance(arg, Tensor) else arg for arg in args]

        def forward(inputs: list[Tensor]) -> list[Tensor]:
            nonlocal returns_tuple
            result = original(*fill([tensor.clone() for tensor in inputs]))
            returns_tuple = isinstance(result, tuple)
            return list(result) if returns_tuple else [result]

        def export(graph: Graph, inputs: list[Value]) -> list[Value]:
            values = results_of(symbolic(graph, *fill(inputs)))
            for value, (dtype, rank) in zip(values, types, strict=True):
                if value.shape is None:
                    value.setType(dtype, [None] * rank)
            return values

        _library()
        key = next(_keys)
        _forwards[key], _symbolics[key] = forward, export
        self.calls.append((forward, export))
        outputs = torch.ops.tsonnx_python.function(key, [a for a in args if isinstance(a, Tensor)])
        types = [(output.dtype, output.dim()) for output in outputs]
        return tuple(outputs) if returns_tuple else outputs[0]
