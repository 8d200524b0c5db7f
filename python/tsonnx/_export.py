"""tsonnx.export: checks its keywords, captures the model, and hands both to the C++ library."""

import contextlib
import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import torch

from tsonnx import _keywords, _native, _registered, _symbolics
from tsonnx._dependencies import onnxruntime_library
from tsonnx._diagnostics import Diagnostic, ExportError, ExportWarning, with_sources
from tsonnx._front_ends import open_source
from tsonnx._interrupts import Interrupts
from tsonnx._keywords import TrainingMode, by_name, flag, optional_flag
from tsonnx._progress import ProgressLine
from tsonnx._result import ExportResult
from tsonnx._verify import FilePath, to_report, verify_options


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
    target: str = "onnxruntime",
    without: Sequence[str] | None = None,
    precision: str | None = None,
    quantize: str | None = None,
    state: bool = False,
    cache_names: bool = False,
    extra_files: bool = False,
    cut_at: str | None = None,
    outputs: Sequence[str] | None = None,
    **others: Any,
) -> ExportResult:
    """Writes `model` to `f` as ONNX, or raises ExportError and leaves `f` as it was.

    An nn.Module or a function is recorded on `args` and `kwargs`. TorchScript, an ExportedProgram, and the path of an
    archive of either are used as they are. Without `f`, the result holds the model.
    The keywords before `training` mean what they do for `torch.onnx.export`, except as docs/migration.md lists.
    The rest:

    training: by default eval, and code that was traced in training mode is refused.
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
    target: the runtime that the file is for: "onnxruntime", "standard" or "openvino".
    without: ONNX operators that the file must not have.
    precision: "float16", for half weights and arithmetic.
    quantize: "int8" or "int4", for the weights.
    state: on, what one call leaves for the next becomes inputs and outputs.
    cache_names: on, a cache of transformers is `past_key_values.0.key` going in, and `present.0.key` coming out.
    extra_files: on, those of an archive that are text become metadata.
    cut_at: the path of a submodule, whose result is then the file's.
    outputs: those to keep; names of outputs, or of any values, in the file without this keyword.
    """
    _keywords.check_others(others)
    _keywords.check_destination(f)
    external_data = optional_flag("external_data", external_data)
    verbose, verify = optional_flag("verbose", verbose), flag("verify", verify)
    verifying = verify_options(rtol, atol, runtime_libraries)
    verifying.onnxruntime = onnxruntime_library() if verify else ""

    options, interrupts = _native.Options(), Interrupts()
    options.mode = _keywords.mode(training)
    options.input_names = _keywords.names("input_names", input_names)
    options.output_names = _keywords.names("output_names", output_names)
    options.dynamic_axes = by_name("dynamic_axes", dynamic_axes, _keywords.axes)
    options.target, options.without = _keywords.text("target", target), _keywords.names("without", without)
    options.precision = _keywords.dtype_name("precision", "float32" if precision is None else precision)
    options.quantize = "" if quantize is None else _keywords.dtype_name("quantize", quantize)
    if opset_version is None:
        options.opset = _native.default_opset(options)
    else:
        options.opset = _keywords.version("opset_version", opset_version)
    options.state, options.cache_names = flag("state", state), flag("cache_names", cache_names)
    options.extra_files = flag("extra_files", extra_files)
    options.cut_at = "" if cut_at is None else _keywords.text("cut_at", cut_at)
    options.outputs = _keywords.names("outputs", outputs)
    options.custom_opsets = by_name("custom_opsets", custom_opsets, _keywords.version)
    options.export_params = flag("export_params", export_params)
    options.keep_initializers_as_inputs = optional_flag("keep_initializers_as_inputs", keep_initializers_as_inputs)
    options.fold_weights = flag("do_constant_folding", do_constant_folding)
    options.optimize = optimize is None or flag("optimize", optimize)
    options.allow_baked = flag("allow_baked", allow_baked)
    options.method = _keywords.method(method, model)
    options.metadata = by_name("metadata", metadata, _keywords.text)
    options.strict = flag("strict", strict)
    options.checks_while_saving = _is_staged(f) and not verify and not verbose
    options.source_lines = flag("source_lines", source_lines)
    options.stft_as_convolution = flag("stft_as_convolution", stft_as_convolution)
    replaced: list[Diagnostic] = []
    own_symbolics = by_name("custom_symbolics", custom_symbolics, _keywords.function)
    for op, symbolic in (_registered.symbolics(options.opset, replaced.append) | own_symbolics).items():
        options.add_symbolic(op, interrupts.guard(_symbolics.adapt(symbolic)))

    # An eager model stays in eval mode until the file is written, since that may have changed its weights.
    with interrupts, contextlib.ExitStack() as loan:
        try:
            with ProgressLine() as line:
                options.set_progress(interrupts.guard(line.show))
                exported, from_recording = open_source(
                    model, args, kwargs, dynamic_shapes, options, interrupts, loan
                ).export()
            interrupts.check()
            for warning in (noted := with_sources([*replaced, *from_recording, *exported.warnings()])):
                warnings.warn(str(warning).removeprefix("warning: "), ExportWarning, stacklevel=2)
            if verbose:
                print(exported.text())
            with ProgressLine() as line:
                verifying.progress = interrupts.guard(line.verifying)
                report = to_report(exported.verify(verifying)) if verify else None
            interrupts.check()
            if report is not None and not report.agrees:
                raise ExportError(report.mismatches)
            if isinstance(f, (str, os.PathLike)):
                with ProgressLine() as line:
                    exported.save(f, external_data, line.writing)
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
        initial_state=exported.initial_state(),
        _lines=exported.describe(),
        _model=exported if f is None else None,
        _external_data=external_data,
    )


def _is_staged(f: object) -> bool:
    """Whether nobody sees the bytes until all are written, unlike those for a pipe."""
    return isinstance(f, (str, os.PathLike)) and (os.path.isfile(f) or not os.path.exists(f))


def _write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file may take only a part, and says how much."""
    written = file.write(data)
    while isinstance(file, io.RawIOBase) and written < len(data):
        written += file.write(memoryview(data)[written:])
