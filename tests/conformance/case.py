"""What one conformance case is, and how it is judged against eager PyTorch."""

from __future__ import annotations

import copy
import dataclasses
import importlib
import os
import pathlib
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
import torch

from runtimes import RUNTIMES, Feeds, Outputs

# pass: right on every input. refused: export raised. invalid: export returned, but the file fails the
# strict checker, misstates a shape, or the runtime cannot run it. wrong: it disagrees with PyTorch.
# unfit: PyTorch itself cannot run the case. no-kernel: the file is valid, the runtime lacks a kernel.
# crash: the process died or ran out of time.
PASS, REFUSED, INVALID, WRONG, CRASH, UNFIT, NO_KERNEL = (
    "pass",
    "refused",
    "invalid",
    "wrong",
    "crash",
    "unfit",
    "no-kernel",
)


@dataclasses.dataclass
class Case:
    model: Any  # an nn.Module (traced by the exporter) or a ScriptModule
    inputs: list[tuple[Any, ...]]  # the first is the example; the rest try other shapes and values
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # keywords of torch.onnx.export
    check: Callable[[onnx.ModelProto], None] | None = None  # further assertions on the file
    rtol: float = 1e-3
    atol: float = 1e-4
    may_refuse: bool = False  # no right file exists in general, so a clear refusal also passes
    archive: pathlib.Path | None = None  # a .pt2 file, which the exporter is given in place of the model


def all_dynamic(*example: torch.Tensor) -> dict[str, Any]:
    """Options that name the inputs x0, x1, ... and make every axis of them dynamic."""
    names = [f"x{i}" for i in range(len(example))]
    axes = {n: {d: f"{n}_{d}" for d in range(t.dim())} for n, t in zip(names, example)}
    return {"input_names": names, "dynamic_axes": axes}


def export(exporter: str, model: Any, args: tuple[Any, ...], path: str, options: dict[str, Any]) -> Any:
    if exporter == "tsonnx":
        import tsonnx

        return tsonnx.export(model, args, path, **options)
    model = torch.export.load(model) if isinstance(model, pathlib.Path) else model
    return torch.onnx.export(model, args, path, dynamo=exporter == "dynamo", verbose=False, **options)


def leaves(value: Any) -> Iterator[np.ndarray]:
    """Every tensor or number in a nested value, as ONNX holds it. None yields nothing."""
    if isinstance(value, torch.Tensor):
        value = value.detach().resolve_conj().resolve_neg()
        if value.is_quantized:
            value = value.dequantize()
        yield (torch.view_as_real(value) if value.is_complex() else value).numpy()
    elif isinstance(value, dict):
        for item in value.values():
            yield from leaves(item)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, (np.ndarray, np.generic, bool, int, float)):
        yield np.asarray(value)


def first_line(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {' '.join(str(error).split())[:240]}"


def _feeds(graph: onnx.GraphProto, case: Case, args: tuple[Any, ...]) -> dict[str, np.ndarray]:
    weights = {tensor.name for tensor in graph.initializer}
    wanted = [i.name for i in graph.input if i.name not in weights and not i.name.startswith("state.")]
    given = list(leaves(args))
    if len(given) == len(wanted):
        return dict(zip(wanted, given))
    named = dict(zip(case.options.get("input_names", ()), given))  # an exporter may drop unused inputs
    return {name: named[name] for name in wanted}


def _stream(path: str, graph: onnx.GraphProto, runs: list[Feeds], runtime: str) -> list[Outputs]:
    """Runs a file with state, call after call: each output next_state.X is the next call's input state.X."""
    from safetensors.numpy import load_file

    state, results = load_file(f"{path}.state.safetensors"), []
    for feeds in runs:
        outputs = dict(zip((o.name for o in graph.output), RUNTIMES[runtime](path, [feeds | state])[0]))
        state = {name: outputs.pop(f"next_{name}") for name in state}
        results.append(list(outputs.values()))
    return results


def _compare(case: Case, expected: list[np.ndarray], got: list[np.ndarray]) -> None:
    assert len(got) == len(expected), f"{len(got)} outputs, PyTorch has {len(expected)}"
    for want, have in zip(expected, got):
        assert have.shape == want.shape, f"shape {have.shape}, PyTorch has {want.shape}"
        assert have.dtype == want.dtype, f"dtype {have.dtype}, PyTorch has {want.dtype}"
        if want.dtype.kind == "f":
            slack = 10 if want.dtype == np.float16 else 1
            np.testing.assert_allclose(have, want, rtol=case.rtol * slack, atol=case.atol * slack)
        else:
            np.testing.assert_array_equal(have, want)


def judge(case: Case, exporter: str, runtime: str = "onnxruntime") -> tuple[str, str]:
    """Exports once from the first input, then runs every input. Returns the outcome and a detail."""
    stateful = case.options.get("state")
    try:
        reference = copy.deepcopy(case.model) if stateful or case.may_refuse else case.model  # calls may change it
        with torch.no_grad():
            expected = [[a.copy() for a in leaves(reference(*copy.deepcopy(args)))] for args in case.inputs]
    except Exception as error:
        return UNFIT, first_line(error)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        try:
            export(exporter, case.archive or case.model, copy.deepcopy(case.inputs[0]), path, case.options)
        except Exception as error:
            deliberate = exporter != "tsonnx" or isinstance(error, importlib.import_module("tsonnx").ExportError)
            return (PASS if case.may_refuse and deliberate else REFUSED), first_line(error)
        try:
            onnx.checker.check_model(path, full_check=True)
            graph = onnx.load(path, load_external_data=False).graph
            runs = [_feeds(graph, case, args) for args in case.inputs]
            results = _stream(path, graph, runs, runtime) if stateful else RUNTIMES[runtime](path, runs)
        except Exception as error:
            return (NO_KERNEL if "NOT_IMPLEMENTED" in str(error) else INVALID), first_line(error)
        try:
            for want, have in zip(expected, results):
                _compare(case, want, list(leaves(have)))
            if case.check:
                case.check(onnx.load(path))
        except AssertionError as error:
            return WRONG, first_line(error)
    return PASS, ""
