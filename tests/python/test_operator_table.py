"""Holds the table of ONNX Runtime's kernels against the installed version."""

import collections
import os
import pathlib
import re
from collections.abc import Iterable

import onnx
import pytest
from onnxruntime.capi._pybind_state import get_all_opkernel_def

TABLE = (pathlib.Path(__file__).parents[2] / "lib" / "target" / "onnxruntime.cc").read_text()
INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
DTYPES = {f"k{name}": f"tensor({name.lower()})" for name in ["Bool", *INTEGERS, "Float16", "BFloat16"]}
DTYPES |= {"kFloat32": "tensor(float)", "kFloat64": "tensor(double)"}
OPSETS = range(11, 24)
RUNTIME_OPSETS = range(11, int(os.environ.get("TSONNX_NEWEST_OPSET", OPSETS[-1])) + 1)


def members(expression: str) -> set[str]:
    """The dtypes of a set as the table writes it: "kFloats | kInt32"."""
    unions = dict(re.findall(r"DTypeSet (\w+) = (.*);", TABLE))
    names = set(expression.split(" | ")) - {"kNone"}
    return {dtype for name in names for dtype in (members(unions[name]) if name in unions else [DTYPES[name]])}


def table_at(opset: int) -> dict[str, set[str]]:
    """For each listed operator that the opset has, the dtypes that run."""
    rows = re.findall(r'\{(\d+),\s+([\w |]+),\s+"([\w ]+)"\}', TABLE)
    listed = {op: dtypes for since, dtypes, ops in rows if int(since) <= opset for op in ops.split()}
    schemas = [onnx.defs.get_schema(op, opset) for op in listed if onnx.defs.has(op, opset)]
    return {s.name: members(listed[s.name]) & valid_dtypes(s) for s in schemas if not s.deprecated}


def data_type(schema: onnx.defs.OpSchema) -> str:
    return str((schema.inputs or schema.outputs)[schema.name == "Where"].type_str)


def implements(versions: tuple[int, int], version: int) -> bool:
    """A kernel with an open range serves only its first version."""
    first, last = versions
    return first == version or first <= version <= last < 1000


def dtypes_in(types: Iterable[str]) -> set[str]:
    """Also those inside sequences and optionals."""
    return {dtype for type_ in types for dtype in DTYPES.values() if dtype in type_}


def valid_dtypes(schema: onnx.defs.OpSchema) -> set[str]:
    constraints = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    return dtypes_in(constraints.get(data_type(schema), [data_type(schema)]))


@pytest.mark.parametrize("opset", RUNTIME_OPSETS)
def test_onnx_runtime_runs_what_the_table_says(opset: int) -> None:
    kernels = collections.defaultdict(list)
    for kernel in get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            kernels[kernel.op_name].append(kernel)
    for op, runs in table_at(opset).items():
        schema = onnx.defs.get_schema(op, opset)
        found = [k for k in kernels[op] if implements(k.version_range, schema.since_version)]
        if not found and (schema.has_function or schema.has_context_dependent_function):
            continue
        offered = dtypes_in(t for k in found for t in k.type_constraints.get(data_type(schema), DTYPES.values()))
        if DTYPES["kFloat32"] in offered:
            offered.add(DTYPES["kFloat16"])
        assert runs <= offered, op


def test_every_late_numeric_operator_has_its_first_opset() -> None:
    first: dict[str, int] = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain and not schema.deprecated:
            first[schema.name] = min(first.get(schema.name, schema.since_version), schema.since_version)
    never_emitted = {"DeformConv", "ImageDecoder", "RegexFullMatch", "SequenceMap", "StringConcat", "StringSplit"}
    for opset in OPSETS[1:]:
        new = {op for op, since in first.items() if since == opset} - never_emitted
        assert table_at(opset).keys() - table_at(opset - 1).keys() == new
