"""tsonnx.export: checks its keywords, captures the model, and hands both to the C++ library."""

import contextlib
import dataclasses
import inspect
import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, cast

import torch

from tsonnx import _dynamic_shapes, _hooks, _keywords, _native, _symbolics
from tsonnx._call import Call, bind, signature_of
from tsonnx._capture import symbolic_functions
from tsonnx._capture.loan import borrow
from tsonnx._capture.model import EagerModel
from tsonnx._dependencies import onnxruntime_library
from tsonnx._diagnostics import Diagnostic, ExportError, ExportWarning, with_sources
from tsonnx._interrupts import Interrupts
from tsonnx._keywords import TrainingMode, by_name, flag, optional_flag


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportResult:
    warnings: tuple[Diagnostic, ...]
    assumptions: tuple[Diagnostic, ...]  # what the file takes for granted about its inputs
    max_errors: dict[str, float]  # by output, if it was verified


def export(
    model: Callable[..., Any],
    args: Any = (),
    f: str | os.PathLike[str] | IO[bytes] | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
    dynamic_shapes: Any = None,
    opset_version: int | None = None,
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    do_constant_folding: bool = True,
    custom_opsets: Mapping[str, int] | None = None,
    external_data: bool = False,
    verbose: bool | None = False,
    training: TrainingMode | None = None,
    optimize: bool = True,
    verify: bool = False,
    rtol: float = 1e-3,
    atol: float = 1e-4,
    strict: bool = True,
    allow_baked: bool = False,
    source_lines: bool = False,
    stft_as_convolution: bool = False,
    custom_symbolics: Mapping[str, _symbolics.Symbolic] | None = None,
    **others: Any,
) -> ExportResult:
    """Writes `model` to `f` as ONNX, or raises ExportError and leaves `f` as it was.

    An nn.Module or a function is recorded on `args` and `kwargs`; a script module, method or function is used as it is.
    The keywords up to `training` are those of `torch.onnx.export`. The rest:

    training: the mode of TorchScript. By default eval, and code that was traced in training mode is refused.
    optimize: off, only the rewrites that a valid file needs are made.
    verify: first run the file in ONNX Runtime beside the model, also at other sizes, to within `rtol` and `atol`.
    strict: off, failing ONNX's strict check is only a warning.
    allow_baked: on, a read that the file cannot follow is a warning, and the file fails to run where it differs.
    source_lines: on, nodes record their source path and line.
    stft_as_convolution: for runtimes without STFT.
    custom_symbolics: functions `(g, *arguments)` by operator, such as "my::op" or "aten::add.Tensor".
    """
    _keywords.check_others(others)
    _keywords.function("model", model)
    _keywords.check_destination(f, flag("external_data", external_data))
    verbose, verify = optional_flag("verbose", verbose), flag("verify", verify)
    rtol, atol = _keywords.tolerance("rtol", rtol), _keywords.tolerance("atol", atol)

    options, interrupts = _native.Options(), Interrupts()
    options.mode = _keywords.mode(training)
    options.input_names = _keywords.names("input_names", input_names)
    options.output_names = _keywords.names("output_names", output_names)
    options.dynamic_axes = by_name("dynamic_axes", dynamic_axes, _keywords.axes)
    if opset_version is not None:
        options.opset = _keywords.version("opset_version", opset_version)
    options.custom_opsets = by_name("custom_opsets", custom_opsets, _keywords.version)
    options.export_params = flag("export_params", export_params)
    options.keep_initializers_as_inputs = optional_flag("keep_initializers_as_inputs", keep_initializers_as_inputs)
    options.fold_weights = flag("do_constant_folding", do_constant_folding)
    options.optimize = flag("optimize", optimize)
    options.allow_baked = flag("allow_baked", allow_baked)
    options.strict = flag("strict", strict)
    options.source_lines = flag("source_lines", source_lines)
    options.stft_as_convolution = flag("stft_as_convolution", stft_as_convolution)
    for op, symbolic in by_name("custom_symbolics", custom_symbolics, _keywords.function).items():
        options.add_symbolic(op, interrupts.guard(_symbolics.adapt(symbolic)))

    # An eager model stays in eval mode until the file is written, since that may have changed its weights.
    with interrupts, contextlib.ExitStack() as loan:
        try:
            exported, from_recording = _export(model, args, kwargs, dynamic_shapes, options, interrupts, loan)
            interrupts.check()
            for warning in (noted := with_sources([*from_recording, *exported.warnings()])):
                warnings.warn(str(warning).removeprefix("warning: "), ExportWarning, stacklevel=2)
            if verbose:
                print(exported.text())
            max_errors, mismatches = exported.verify(onnxruntime_library(), rtol, atol) if verify else ({}, [])
            interrupts.check()
            if mismatches:
                raise ExportError(mismatches)
            if isinstance(f, (str, os.PathLike)):
                exported.save(f, external_data)
            else:
                _write_all(cast(IO[bytes], f), exported.serialize())
        finally:
            interrupts.hold()
    return ExportResult(warnings=noted, assumptions=with_sources(exported.assumptions()), max_errors=max_errors)


def _export(
    model: Any,
    args: Any,
    kwargs: Mapping[str, Any] | None,
    dynamic_shapes: Any,
    options: _native.Options,
    interrupts: Interrupts,
    loan: contextlib.ExitStack,
) -> tuple[_native.Model, list[Diagnostic]]:
    model = getattr(model, "_orig_mod", model)  # under torch.compile
    function = getattr(model, "forward", model) if isinstance(model, torch.nn.Module) else model
    if isinstance(model, torch.jit.ScriptModule) and model._c._has_method("forward"):
        function = model._c._get_method("forward")
    signature = signature_of(function)
    call = bind(signature, args, kwargs)
    if dynamic_shapes is not None:
        _dynamic_shapes.declare(options, dynamic_shapes, model, call)
    hooks = _hooks.of(model)
    if isinstance(function, (torch.ScriptMethod, torch.jit.ScriptFunction)) and hooks is not _hooks.Hooks.PYTHON:
        return _export_script(function, signature, call, options, with_hooks=hooks is _hooks.Hooks.COMPILED), []
    _keywords.check_mode_of_eager(model, options.mode)
    eager = borrow(model, call, options, interrupts, loan)
    for _, leaf in eager.inputs:
        options.add_input(leaf)
    symbolic_functions.register(options, interrupts)
    return _export_eager(eager, options), eager.warnings


def _export_eager(eager: EagerModel, options: _native.Options) -> _native.Model:
    """Numbers are inputs if the file can follow them, and else constants."""
    if eager.followed_numbers:
        with contextlib.suppress(ExportError):
            return _native.export_eager(eager, eager.record_example(), options)
        eager.followed_numbers.clear()
    return _native.export_eager(eager, eager.record_example(), options)


def _export_script(
    function: Any, signature: inspect.Signature, call: Call, options: _native.Options, *, with_hooks: bool
) -> _native.Model:
    given = dict(call.positional + call.keywords)
    for name, parameter in signature.parameters.items():
        if name in given:
            options.add_input(given.pop(name))
        elif given:  # a later argument was given by keyword
            options.add_constant(parameter.default)
    if isinstance(function, torch.jit.ScriptFunction):
        return _native.export_function(function, options)
    options.method = function.name
    return _native.export_module(function.owner, options, with_hooks)


def _write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file may take only a part, and says how much."""
    written = file.write(data)
    while isinstance(file, io.RawIOBase) and written < len(data):
        written += file.write(memoryview(data)[written:])
