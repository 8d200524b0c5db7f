"""tsonnx.export: checks its keywords, captures the model, and hands both to the C++ library."""

import contextlib
import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import torch

from tsonnx import _keywords, _native, _symbolics
from tsonnx._diagnostics import ExportError, ExportWarning, with_sources
from tsonnx._interrupts import Interrupts
from tsonnx._keywords import TrainingMode, by_name, flag, optional_flag
from tsonnx._result import ExportResult
from tsonnx._sources import open_source
from tsonnx._verify import FilePath, showing_progress, to_report, verify_options


def export(
    model: Callable[..., Any] | torch.export.ExportedProgram | FilePath,
    args: Any = (),
    f: FilePath | IO[bytes] | None = None,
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
    optimize: bool | None = True,
    verify: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    runtime_libraries: Sequence[FilePath] = (),
    method: str = "forward",
    strict: bool = True,
    allow_baked: bool = False,
    source_lines: bool = False,
    stft_as_convolution: bool = False,
    custom_symbolics: Mapping[str, _symbolics.Symbolic] | None = None,
    metadata: Mapping[str, str] | None = None,
    **others: Any,
) -> ExportResult:
    """Writes `model` to `f` as ONNX, or raises ExportError and leaves `f` as it was.

    An nn.Module or a function is recorded on `args` and `kwargs`. TorchScript, an ExportedProgram, and the path of an
    archive of either are used as they are. Without `f`, the result holds the model.
    The keywords up to `training` are those of `torch.onnx.export`. The rest:

    training: the mode of TorchScript. By default eval, and code that was traced in training mode is refused.
    optimize: off, only the rewrites that a valid file needs are made.
    verify: first run the file in ONNX Runtime beside the model, also at other sizes. See tsonnx.verify for
        `rtol`, `atol` and `runtime_libraries`.
    strict: off, failing ONNX's strict check is only a warning.
    allow_baked: on, a read that the file cannot follow is a warning, and the file fails to run where it differs.
    source_lines: on, nodes record their source path and line.
    stft_as_convolution: for runtimes without STFT.
    custom_symbolics: functions `(g, *arguments)` by operator, such as "my::op" or "aten::add.Tensor".
    method: of an archive, the method to use, or the name of one of its programs.
    metadata: text by key, for the file's metadata_props.
    """
    _keywords.check_others(others)
    _keywords.check_destination(f)
    external_data = optional_flag("external_data", external_data)
    verbose, verify = optional_flag("verbose", verbose), flag("verify", verify)
    verifying = verify_options(rtol, atol, runtime_libraries)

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
    options.optimize = optimize is None or flag("optimize", optimize)
    options.allow_baked = flag("allow_baked", allow_baked)
    options.method = _keywords.method(method, model)
    options.metadata = by_name("metadata", metadata, _keywords.text)
    options.strict = flag("strict", strict)
    options.source_lines = flag("source_lines", source_lines)
    options.stft_as_convolution = flag("stft_as_convolution", stft_as_convolution)
    for op, symbolic in by_name("custom_symbolics", custom_symbolics, _keywords.function).items():
        options.add_symbolic(op, interrupts.guard(_symbolics.adapt(symbolic)))

    # An eager model stays in eval mode until the file is written, since that may have changed its weights.
    with interrupts, contextlib.ExitStack() as loan:
        try:
            exported, from_recording = open_source(
                model, args, kwargs, dynamic_shapes, options, interrupts, loan
            ).export()
            interrupts.check()
            for warning in (noted := with_sources([*from_recording, *exported.warnings()])):
                warnings.warn(str(warning).removeprefix("warning: "), ExportWarning, stacklevel=2)
            if verbose:
                print(exported.text())
            with showing_progress(verifying, interrupts):
                report = to_report(exported.verify(verifying)) if verify else None
            interrupts.check()
            if report is not None and not report.agrees:
                raise ExportError(report.mismatches)
            if isinstance(f, (str, os.PathLike)):
                exported.save(f, external_data)
            elif f is None:
                exported.copy_weights()
            else:
                _write_all(f, exported.serialize())
        finally:
            interrupts.hold()
    return ExportResult(
        warnings=noted,
        assumptions=with_sources(exported.assumptions()),
        report=report,
        _lines=exported.describe(),
        _model=exported if f is None else None,
        _external_data=external_data,
    )


def _write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file may take only a part, and says how much."""
    written = file.write(data)
    while isinstance(file, io.RawIOBase) and written < len(data):
        written += file.write(memoryview(data)[written:])
