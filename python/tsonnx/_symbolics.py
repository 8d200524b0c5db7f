"""Custom symbolics in the `g.op(...)` form."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tsonnx import _native, _older_opsets, _torch

Symbolic = Callable[..., "Value | Sequence[Value]"]

_ATTRIBUTE_TYPES: dict[str, Callable[[Any], Any]] = {"i": int, "f": float, "s": str, "t": torch.as_tensor}
_ARITHMETIC = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Clip", "Equal", "Less", "Greater"}


@dataclasses.dataclass(frozen=True)
class _Type:
    """What `Value.type()` gives, with the methods that symbolics for torch.onnx use on it."""

    _dtype: torch.dtype
    _sizes: list[int | None] | None
    _of: "Value | None" = None  # whose very type it is, down to which dynamic axes it has

    def dtype(self) -> torch.dtype:
        return self._dtype

    def scalarType(self) -> str:
        return torch.empty(0, dtype=self._dtype, device="cpu").type().removeprefix("torch.").removesuffix("Tensor")

    def isSubtypeOf(self, other: Any) -> bool:
        return bool(torch.TensorType.get().isSubtypeOf(other))

    def dim(self) -> int | None:
        return None if self._sizes is None else len(self._sizes)

    def varyingSizes(self) -> list[int | None] | None:
        return self._sizes

    def sizes(self) -> list[int | None] | None:
        """None unless all are known."""
        return None if self._sizes is None or None in self._sizes else self._sizes

    def with_dtype(self, dtype: torch.dtype) -> "_Type":
        return _Type(dtype, self._sizes)

    def with_sizes(self, sizes: Sequence[int | None]) -> "_Type":
        return _Type(self._dtype, list(sizes))


class _Node:
    """What `Value.node()` gives. It tells the helpers of torch.onnx whether the value is a constant, and which."""

    __class__: Any = _torch.ScriptNode  # as for Value

    def __init__(self, constant: torch.Tensor | None) -> None:
        self._constant = constant

    def kind(self) -> str:
        return "onnx::Identity" if self._constant is None else "onnx::Constant"

    def mustBeNone(self) -> bool:
        return False

    def kindOf(self, attribute: str) -> str:
        return "t"

    def t(self, attribute: str) -> torch.Tensor | None:
        return self._constant

    def sourceRange(self) -> str:
        return ""


class Value:
    """A tensor in the ONNX graph. It is valid only while the symbolic runs."""

    __class__: Any = _torch.ScriptValue  # the helpers of torch.onnx take whatever fails isinstance() for a number

    def __init__(self, graph: "Graph", handle: _native.Value) -> None:
        self._graph, self._native = graph, handle

    @property
    def _handle(self) -> _native.Value:
        self._graph._live()
        return self._native

    @property
    def dtype(self) -> torch.dtype:
        return self._handle.dtype()

    @property
    def shape(self) -> list[int | None] | None:
        """None for a size, or a rank, that is known only at run time."""
        return self._handle.shape()

    def type(self) -> _Type:
        """For `y.setType(x.type())`, or `y.setType(x.type().with_sizes([None, 4]))`."""
        return _Type(self.dtype, self.shape, self)

    def node(self) -> _Node:
        return _Node(self._handle.constant())

    def setType(self, like: _Type | torch.dtype, shape: Sequence[int | None] | None = None) -> "Value":
        """States the type of a custom operator's output: that of another value, or a dtype and a shape."""
        stated = like if isinstance(like, _Type) else _Type(like, None if shape is None else list(shape))
        if not isinstance(stated._dtype, torch.dtype):
            raise TypeError(f"setType takes x.type(), or a dtype and a shape, not {type(stated._dtype).__name__}")
        if stated._of is not None:
            self._graph._live().copy_type(self._handle, stated._of._handle)
        else:
            self._graph._live().set_type(self._handle, stated._dtype, stated._sizes)
        return self


class _List(list[Any]):
    """Symbolics for torch.onnx take a list apart through the node that built it."""

    def node(self) -> "_List":
        return self

    def kind(self) -> str:
        return "prim::ListConstruct"

    def inputs(self) -> list[Any]:
        return list(self)


class Graph:
    """The `g` that a symbolic gets. Its nodes mean what `opset` says, which need not be the file's opset."""

    def __init__(self, builder: _native.Builder) -> None:
        self.opset = 23
        self._builder: _native.Builder | None = builder

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node, and returns its output or a tuple of them. Attributes end in their type: `axis_i=1`."""
        kind = kind.removeprefix("onnx::")
        if kind == "Constant" and list(attributes) == ["value_t"]:
            return Value(self, self._live().constant(attributes["value_t"]))
        _older_opsets.respell(kind, given := list(inputs), attributes, outputs, self.opset)
        if inputs and _older_opsets.spans_several_axes(kind, inputs[0], attributes, self.opset):
            return _older_opsets.over_several_axes(self.op, kind, inputs[0], attributes["axis_i"])
        like = next((value.dtype for value in inputs if isinstance(value, Value)), None)
        handles = [self._handle_of(_as_tensor(value, kind, like)) for value in given]
        typed = dict(_attribute(key, value) for key, value in attributes.items() if value is not None)
        results = tuple(Value(self, handle) for handle in self._live().op(outputs, kind, handles, typed))
        return results[0] if outputs == 1 else results

    def _handle_of(self, value: Value | torch.Tensor | None) -> _native.Value | None:
        if isinstance(value, torch.Tensor):
            return self._live().constant(value)
        if value is not None and not isinstance(value, Value):
            raise TypeError(f"an input of g.op must be a Value, a tensor or None, not {type(value).__name__}")
        return None if value is None else value._handle

    def _live(self) -> _native.Builder:
        if self._builder is None:
            raise RuntimeError("a graph and its values cannot be used after their symbolic has returned")
        return self._builder

    def _wrap(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return _List(map(self._wrap, argument))
        return Value(self, argument) if isinstance(argument, _native.Value) else argument


def written_for_torch_onnx(symbolic: Symbolic, opset: int) -> Symbolic:
    """There a node goes into the file as it is, and so means what the file's opset says."""

    def call(graph: Graph, *arguments: Any) -> Any:
        graph.opset = opset
        return symbolic(graph, *arguments)

    return call


def _as_tensor(value: Any, kind: str, like: torch.dtype | None) -> Any:
    """PyTorch's exporter hands a symbolic its numbers as values, and later gives them the dtype of their neighbour."""
    if isinstance(value, (bool, int, float)):
        follows = kind in _ARITHMETIC or (isinstance(value, float) and like is not None and like.is_floating_point)
        return torch.tensor(value, dtype=like if follows else None)
    if isinstance(value, (list, tuple)) and all(isinstance(item, (int, float)) for item in value):
        return torch.tensor(value, dtype=None if value else torch.int64)
    return value


def _attribute(key: str, value: Any) -> tuple[str, Any]:
    name, _, suffix = key.rpartition("_")
    if not name or suffix not in _ATTRIBUTE_TYPES:
        raise TypeError(f"the attribute '{key}' must end in _i, _f, _s or _t")
    convert = _ATTRIBUTE_TYPES[suffix]
    is_list = isinstance(value, (list, tuple)) and suffix != "t"
    return name, [convert(item) for item in value] if is_list else convert(value)


def results_of(returned: object) -> list[Value]:
    values: list[Any] = list(returned) if isinstance(returned, (list, tuple)) else [returned]
    if not all(isinstance(value, Value) for value in values):
        raise TypeError(f"a symbolic must return what g.op gives, or a tuple of those, not {returned!r}")
    return values


def adapt(symbolic: Symbolic) -> Callable[[_native.Builder, list[Any]], list[_native.Value]]:
    def call(builder: _native.Builder, arguments: list[Any]) -> list[_native.Value]:
        graph = Graph(builder)
        try:
            result = symbolic(graph, *map(graph._wrap, arguments))
            return [value._handle for value in results_of(result)]
        finally:
            graph._builder = None

    return call
