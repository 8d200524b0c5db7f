"""Holds the legaliser's table of operators and dtypes against ONNX's schemas and ONNX Runtime's kernels."""

import collections
import os
import pathlib
import re
from collections.abc import Iterable

import onnx
import pytest
from onnxruntime.capi._pybind_state import get_all_opkernel_def

TABLE = pathlib.Path(__file__).parents[2] / "passes" / "legalize" / "operator_table.cc"
NAMES = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16 float double"
DTYPES = {letter: f"tensor({name})" for letter, name in zip("bBcsilSILhgfd", NAMES.split(), strict=True)}
OPSETS = range(11, 24)
RUNTIME_OPSETS = range(11, int(os.environ.get("TSONNX_NEWEST_OPSET", OPSETS[-1])) + 1)

Row = tuple[set[str], set[str]]


def table_at(opset: int) -> dict[str, Row]:
    """For each operator, the dtypes that run and those that are valid."""
    rows: dict[str, Row] = {}
    for since, runs, also_valid, ops in re.findall(r'\{(\d+),\s+"(\w*)",\s+"(\w*)",\s+"([\w ]+)"\}', TABLE.read_text()):
        if int(since) <= opset:
            row = {DTYPES[letter] for letter in runs}, {DTYPES[letter] for letter in runs + also_valid}
            rows |= dict.fromkeys(ops.split(), row)
    return rows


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


@pytest.mark.parametrize("opset", OPSETS)
def test_valid_dtypes_are_those_of_onnx(opset: int) -> None:
    for op, (_, valid) in table_at(opset).items():
        allowed = valid_dtypes(onnx.defs.get_schema(op, opset))
        assert allowed - {DTYPES["g"]} <= valid <= allowed, op


@pytest.mark.parametrize("opset", RUNTIME_OPSETS)
def test_onnx_runtime_runs_what_the_table_says(opset: int) -> None:
    kernels = collections.defaultdict(list)
    for kernel in get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            kernels[kernel.op_name].append(kernel)
    for op, (runs, _) in table_at(opset).items():
        schema = onnx.defs.get_schema(op, opset)
        found = [k for k in kernels[op] if implements(k.version_range, schema.since_version)]
        if not found and (schema.has_function or schema.has_context_dependent_function):
            continue
        offered = dtypes_in(t for k in found for t in k.type_constraints.get(data_type(schema), DTYPES.values()))
        if DTYPES["f"] in offered:
            offered.add(DTYPES["h"])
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
