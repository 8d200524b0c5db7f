"""Writes an ExportedProgram as the JSON of a .pt2 archive, as far as lib/pt2 reads that.

torch.export.save would copy the weights, and fails on operators and containers that have no serialized name.
"""

import json
import math
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from tsonnx import _torch
from tsonnx._capture.memory import is_wrapper
from tsonnx._diagnostics import refusal
from tsonnx._torch import pytree

Json = dict[str, Any]

_DTYPES = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64]
_DTYPES += [torch.complex32, torch.complex64, torch.complex128, torch.bool, torch.bfloat16]
_DTYPE_CODES = {dtype: code for code, dtype in enumerate(_DTYPES, 1)}
_DTYPE_CODES |= {torch.uint16: 28, torch.uint32: 34, torch.uint64: 35}
_FORMATS = [None, torch.contiguous_format, torch.channels_last, torch.channels_last_3d, torch.preserve_format]
_NUMBERS = {"bool": (bool, torch.SymBool), "int": (int, torch.SymInt), "float": (float, torch.SymFloat)}


class Serialized(NamedTuple):
    json: str
    tensors: dict[str, torch.Tensor]


class Names(NamedTuple):
    """In place of those of a wrapper with flat inputs and outputs."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    module_paths: Mapping[str, str]


def serialize(program: torch.export.ExportedProgram, names: Names | None = None) -> Serialized:
    guards = _torch.guards_of(program)
    if names and len(set(names.inputs)) == len(names.inputs):
        guards = [re.sub(r"L\['flat_args'\]\[(\d+)\]", lambda m: f"L[{names.inputs[int(m[1])]!r}]", g) for g in guards]
    if any(
        getattr(node.target, "__module__", "").startswith(_torch.TRANSFORMS_PACKAGE) for node in program.graph.nodes
    ):
        program = program.run_decompositions({})  # with no table, this only applies vmap and its like
    call: Any = program.module_call_graph[0].signature
    results = _tree(call.out_spec) | ({"context": json.dumps(list(names.outputs))} if names else {})
    signature = {
        "in_spec": json.dumps([1, _tree(call.in_spec)]),
        "out_spec": json.dumps([1, results]),
        "forward_arg_names": list(names.inputs) if names else call.forward_arg_names,
    }
    module = {
        "graph": _Graph(program.graph_module, names.module_paths if names else {}).write(),
        "signature": {
            "input_specs": [_spec(spec) for spec in program.graph_signature.input_specs],
            "output_specs": [_spec(spec) for spec in program.graph_signature.output_specs],
        },
        "module_call_graph": [{"fqn": "", "signature": signature}],
    }
    ranges = {
        str(symbol): {"min_val": _bound(limits.lower), "max_val": _bound(limits.upper)}
        for symbol, limits in program.range_constraints.items()
    }
    whole = {
        "schema_version": {"major": 8},
        "graph_module": module,
        "range_constraints": ranges,
        "guards_code": guards,
    }
    held = {**program.state_dict, **program.constants}
    tensors = {path: value for path, value in held.items() if isinstance(value, torch.Tensor) and not is_wrapper(value)}
    return Serialized(json.dumps(whole), tensors)


def is_module_of_program(model: object) -> bool:
    return isinstance(model, torch.fx.GraphModule) and hasattr(model, "range_constraints")


def program_of(module: Any) -> torch.export.ExportedProgram:
    """Of `program.module()`, which may have been changed since. Its inputs still say which axes are dynamic."""
    shapes = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]

    def example(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value.node.hint if isinstance(value, torch.SymInt) else value
        sizes: list[Any] = list(value.shape)
        tensor = torch.zeros(list(map(example, sizes)), dtype=value.dtype, device=value.device)
        shapes[tensor] = {i: torch.export.Dim.AUTO for i, size in enumerate(sizes) if isinstance(size, torch.SymInt)}
        return tensor

    leaves = [example(node.meta["val"]) for node in module.graph.find_nodes(op="placeholder")]
    args, kwargs = pytree.tree_unflatten(leaves, _torch.input_spec_of(module))
    program = torch.export.export(module, args, kwargs, dynamic_shapes=shapes, strict=False)  # type: ignore[arg-type]
    program.example_inputs = None
    return program


def _bound(number: Any) -> int | None:
    return int(number) if number.is_Integer and abs(number) < 2**62 else None


def _spec(spec: Any) -> Json:
    kind = spec.kind.name.lower().replace("constant_tensor", "tensor_constant")
    return {kind: {f"{kind.removesuffix('_mutation')}_name": spec.target}}


def _tree(spec: Any) -> Json:
    if spec.is_leaf():
        return {"type": None}
    keys = spec.context[1] if spec.type is pytree.defaultdict else spec.context  # type: ignore[attr-defined]
    keys = getattr(keys, "_fields", getattr(spec.type, "__match_args__", None) if keys is None else keys)
    return {
        "type": spec.type.__name__,
        "context": json.dumps(keys if isinstance(keys, (list, tuple)) else None, default=str),
        "children_spec": [_tree(child) for child in spec.children()],
    }


def _size(size: Any) -> Json:
    import sympy  # type: ignore[import-untyped]

    if not isinstance(size, torch.SymInt):
        return {"as_int": size}
    hint = None if size.node.hint is None else {"as_int": int(size.node.hint)}
    return {"as_expr": {"expr_str": sympy.srepr(size.node.expr), "hint": hint}}


def _real(number: float) -> float | str:
    return number if math.isfinite(number) else json.dumps(number)


def _dtype(dtype: torch.dtype) -> int:
    if dtype not in _DTYPE_CODES:
        raise refusal(f"the program uses {dtype}, which tsonnx does not support")
    return _DTYPE_CODES[dtype]


def _target(function: Any) -> str:
    if isinstance(function, _torch.Overload):
        return f"torch.ops.{function}"
    if isinstance(function, _torch.HigherOrderOperator):
        return f"torch.ops.higher_order.{function.__name__}"
    return f"{function.__module__}.{function.__name__}"


def _literal(value: Any) -> Json:
    if value is None:
        return {"as_none": True}
    if isinstance(value, float):
        return {"as_float": _real(value)}
    if isinstance(value, (bool, int, str)):
        return {"as_string" if isinstance(value, str) else f"as_{type(value).__name__}": value}
    if isinstance(value, complex):
        return {"as_complex": {"real": _real(value.real), "imag": _real(value.imag)}}
    if isinstance(value, torch.dtype):
        return {"as_scalar_type": _dtype(value)}
    if isinstance(value, torch.memory_format):
        return {"as_memory_format": _FORMATS.index(value)}
    if isinstance(value, torch.layout):
        return {"as_layout": 7 if value is torch.strided else 0}
    if isinstance(value, _torch.Operator):
        return {"as_operator": _target(value)}
    return {"as_device": None} if isinstance(value, torch.device) else {"as_tensor": {"name": type(value).__name__}}


class _Graph:
    def __init__(self, module: torch.fx.GraphModule, module_paths: Mapping[str, str]) -> None:
        self._module, self._module_paths = module, module_paths
        self._tensors: Json = {}
        self._integers: Json = {}
        self._values: dict[torch.fx.Node, Json] = {}  # as arguments

    def write(self) -> Json:
        inputs, nodes, outputs = [], [], []
        for node in self._module.graph.nodes:
            if node.op == "placeholder":
                self._values[node] = self._input(node)
                inputs.append(self._values[node])
            elif node.op == "get_attr":
                body = operator.attrgetter(node.target)(self._module)
                is_graph = isinstance(body, torch.fx.GraphModule)
                graph = _Graph(body, self._module_paths).write() if is_graph else None
                self._values[node] = {"as_graph": {"graph": graph}} if is_graph else _literal(body)
            elif node.op == "output":
                outputs = [self._argument(leaf) for leaf in pytree.tree_leaves(node.args[0])]
            elif node.target is operator.getitem:
                self._values[node] = self._values[node.args[0]]["as_list"][node.args[1]]
            else:
                nodes.append(self._node(node))
        tables = {"tensor_values": self._tensors, "sym_int_values": self._integers}
        return {"inputs": inputs, "nodes": nodes, "outputs": outputs, **tables}

    def _input(self, node: torch.fx.Node) -> Json:
        value = node.meta.get("val")
        if isinstance(value, torch.SymInt):
            self._integers[node.name] = _size(value)
        is_constant = isinstance(value, (bool, int, float, str)) and not node.users
        named = _literal(value) if is_constant or (value is None and not node.users) else self._named(node.name, value)
        if isinstance(value, torch.Tensor):
            self._tensors[node.name]["sizes"] = list(map(_size, value.shape))
        return named

    def _named(self, name: str, value: Any) -> Json:
        if isinstance(value, (tuple, list)):
            return {"as_list": [self._named(f"{name}.{i}", item) for i, item in enumerate(value)]}
        if isinstance(value, torch.Tensor):
            self._tensors[name] = {"dtype": _dtype(value.dtype)}
        kind = next((kind for kind, types in _NUMBERS.items() if isinstance(value, types)), None)
        return {f"as_sym_{kind}": {"as_name": name}} if kind else {"as_tensor": {"name": name}}

    def _argument(self, value: Any) -> Json:
        if isinstance(value, (tuple, list)):
            return {"as_list": [self._argument(item) for item in value]}
        return self._values[value] if isinstance(value, torch.fx.Node) else _literal(value)

    def _node(self, node: torch.fx.Node) -> Json:
        result = self._values[node] = self._named(node.name, node.meta.get("val"))
        schema = _torch.schema_of(node.target) if isinstance(node.target, _torch.Overload) else None
        is_one = "as_list" not in result or (schema is not None and len(schema.returns) == 1)
        arguments = [*(("", value) for value in node.args), *node.kwargs.items()]
        path = next(reversed((node.meta.get("nn_module_stack") or {"": ("",)}).values()))[0]
        return {
            "target": _target(node.target),
            "inputs": [{"name": name, "arg": self._argument(value)} for name, value in arguments],
            "outputs": [result] if is_one else result["as_list"],
            "metadata": {
                "stack_trace": node.meta.get("stack_trace") or "",
                "nn_module_stack": f",{self._module_paths.get(path, path)},",
            },
        }
