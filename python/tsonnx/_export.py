"""tsonnx.export: checks its keywords, captures the model, and hands both to the C++ library."""

import dataclasses
import glob
import importlib.util
import operator
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import torch

from tsonnx import _functions, _native, _symbolics
from tsonnx._call import bind, signature_of
from tsonnx._diagnostics import Diagnostic, ExportError, ExportWarning, refusal, with_sources
from tsonnx._trace import EagerModel

# The other keywords of torch.onnx.export, each with the values that ask for nothing.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "dynamo": (False,),
    "operator_export_type": (None, torch._C._onnx.OperatorExportTypes.ONNX),
    "export_modules_as_functions": (False,),
    "autograd_inlining": (True,),
    "dynamic_shapes": (None,),
    "custom_translation_table": (None,),
    "report": (False,),
    "profile": (False,),
    "dump_exported_program": (False,),
    "artifacts_dir": (".",),
    "fallback": (False,),
}
_TRAINING = torch._C._onnx.TrainingMode


@dataclasses.dataclass(frozen=True)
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
    opset_version: int | None = None,
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    do_constant_folding: bool = True,
    custom_opsets: Mapping[str, int] | None = None,
    external_data: bool = False,
    verbose: bool | None = False,
    training: torch._C._onnx.TrainingMode = _TRAINING.EVAL,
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

    An nn.Module or a function is traced on `args` and `kwargs`; a script module, method or function is used as it is.
    The keywords up to `training` are those of `torch.onnx.export(..., dynamo=False)`. The rest:

    optimize: off, only the rewrites that a valid file needs are made.
    verify: first run the file in ONNX Runtime beside the model, also at other sizes, to within `rtol` and `atol`.
    strict: off, failing ONNX's strict check is only a warning.
    allow_baked: on, a value that Python reads from a tensor while it is traced is only a warning.
    source_lines: on, nodes record their source path and line.
    stft_as_convolution: for runtimes without STFT.
    custom_symbolics: functions `(g, *arguments)` by operator, such as "my::op" or "aten::add.Tensor".
    """
    _check_others(others)
    _check_training(model, training)
    for name, flag in ("external_data", external_data), ("verify", verify):
        _flag(name, flag)
    if not isinstance(f, (str, os.PathLike)):
        if f is None or not hasattr(f, "write"):
            raise TypeError(f"f must be a path or a binary file, not {type(f).__name__}")
        if external_data:
            raise refusal("external_data=True needs a path, beside which the weights go, not a file object")

    options = _native.Options()
    options.input_names = _names("input_names", input_names)
    options.output_names = _names("output_names", output_names)
    options.dynamic_axes = {name: _axes(name, axes) for name, axes in (dynamic_axes or {}).items()}
    if opset_version is not None:
        options.opset = operator.index(opset_version)
    options.custom_opsets = dict(custom_opsets or {})
    options.export_params = _flag("export_params", export_params)
    options.keep_initializers_as_inputs = _optional_flag("keep_initializers_as_inputs", keep_initializers_as_inputs)
    options.fold_weights = _flag("do_constant_folding", do_constant_folding)
    options.optimize = _flag("optimize", optimize)
    options.allow_baked = _flag("allow_baked", allow_baked)
    options.strict = _flag("strict", strict)
    options.source_lines = _flag("source_lines", source_lines)
    options.stft_as_convolution = _flag("stft_as_convolution", stft_as_convolution)
    for op, symbolic in (custom_symbolics or {}).items():
        options.add_symbolic(op, _symbolics.adapt(symbolic))
    _optional_flag("verbose", verbose)

    exported = _capture_and_export(model, args, kwargs, options)
    for warning in (noted := with_sources(exported.warnings())):
        warnings.warn(str(warning).removeprefix("warning: "), ExportWarning, stacklevel=2)
    if verbose:
        sys.stdout.write(exported.text() + "\n")
    max_errors: dict[str, float] = {}
    if verify:
        max_errors, mismatches = exported.verify(_onnxruntime_library(), rtol, atol)
        if mismatches:
            raise ExportError(mismatches)
    if isinstance(f, (str, os.PathLike)):
        exported.save(f, external_data)
    else:
        f.write(exported.serialize())
    return ExportResult(noted, with_sources(exported.assumptions()), max_errors)


def _capture_and_export(
    model: Any, args: Any, kwargs: Mapping[str, Any] | None, options: _native.Options
) -> _native.Model:
    if not callable(model):
        raise TypeError(f"model must be a module or a function, not {type(model).__name__}")
    model = getattr(model, "_orig_mod", model)  # under torch.compile
    function = getattr(model, "forward", model) if isinstance(model, torch.nn.Module) else model
    if isinstance(model, torch.jit.ScriptModule) and model._c._has_method("forward"):
        function = model._c._get_method("forward")
    signature = signature_of(function)

    if not isinstance(function, (torch.ScriptMethod, torch.jit.ScriptFunction)):
        eager = EagerModel(model, bind(signature, args, kwargs))
        trace = eager.trace()
        for _, leaf in eager.inputs:
            options.add_input(leaf)
        if trace.functions.symbolics:
            options.add_symbolic(_functions.OP, _symbolics.adapt(trace.functions.run_symbolic))
        input_names = [name for name, _ in eager.inputs]
        return _native.export_trace(trace.tracer, options, input_names, trace.output_names, eager.run)

    call = bind(signature, args, kwargs)
    given = dict(call.positional + call.keywords)
    for name, parameter in signature.parameters.items():
        if name in given:
            options.add_input(given.pop(name))
        elif given:  # a later argument was given by keyword
            options.add_constant(parameter.default)
    if isinstance(function, torch.jit.ScriptFunction):
        return _native.export_function(function, options)
    options.method = function.name
    return _native.export_module(function.owner, options)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


def _optional_flag(name: str, value: object) -> bool:
    """For the two flags whose default in torch.onnx.export is None."""
    return value is not None and _flag(name, value)


def _names(keyword: str, names: Sequence[str] | None) -> list[str]:
    listed = list(names or ())
    if isinstance(names, str) or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{keyword} must be a list of strings, not {names!r}")
    return listed


def _axes(owner: str, axes: Any) -> dict[int, str]:
    """An axis without a name gets one of its own from the library."""
    if isinstance(axes, Mapping):
        named = dict(axes)
    else:
        named = dict.fromkeys(axes if isinstance(axes, (list, tuple, set, range)) else [None], "")
    if not all(type(axis) is int and isinstance(name, str) for axis, name in named.items()):
        raise TypeError(f"dynamic_axes[{owner!r}] must be a list of axes, or a dict from axis to name, not {axes!r}")
    return named


def _check_others(others: Mapping[str, Any]) -> None:
    for name, value in others.items():
        if name not in _NEUTRAL:
            raise TypeError(f"export() got an unexpected keyword argument '{name}'")
        if isinstance(_NEUTRAL[name][0], bool) and not (name == "export_modules_as_functions" and value):
            _flag(name, value)
        if value not in _NEUTRAL[name]:
            raise refusal(f"{name}={value!r} is not supported", "leave it out; docs/migration.md says what to use")


def _check_training(model: Any, training: object) -> None:
    if not isinstance(training, _TRAINING):
        raise TypeError(f"training must be a torch.onnx.TrainingMode, not {training!r}")
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    if training == _TRAINING.TRAINING or (training == _TRAINING.PRESERVE and any(m.training for m in modules)):
        raise refusal(f"training={training} asks for training mode, which is not supported", "leave it out")


def _onnxruntime_library() -> str:
    """The shared library inside the onnxruntime package, unless the user has chosen another."""
    package = importlib.util.find_spec("onnxruntime")
    if package is None or package.origin is None or "TSONNX_ONNXRUNTIME" in os.environ:
        return ""
    folder = glob.escape(os.path.dirname(package.origin))
    return next(iter(glob.glob(os.path.join(folder, "capi", "libonnxruntime.so*"))), "")
