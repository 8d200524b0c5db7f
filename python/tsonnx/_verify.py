"""tsonnx.verify: runs any ONNX file in ONNX Runtime beside a model."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import torch

from tsonnx import _keywords, _native
from tsonnx._call import bind, signature_of
from tsonnx._dependencies import onnxruntime_library
from tsonnx._diagnostics import Diagnostic, refusal, with_sources
from tsonnx._front_ends import open_source
from tsonnx._interrupts import Interrupts
from tsonnx._programs import is_module_of_program
from tsonnx._progress import ProgressLine

FilePath = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Report:
    """What verifying found. The figures are by output, over all trials."""

    verdict: Literal["agrees", "differs", "fails_to_run", "inconclusive"]
    max_errors: dict[str, float]
    cosines: dict[str, float]
    top1: dict[str, float]  # of scores along the last axis: the share of rows with the same best one
    trials: tuple[str, ...]  # the sizes that were compared
    skipped: tuple[str, ...]  # those that PyTorch itself rejects
    notes: tuple[str, ...]  # what was left out of the comparison
    mismatches: tuple[Diagnostic, ...]
    lines: tuple[str, ...] = dataclasses.field(repr=False)

    @property
    def agrees(self) -> bool:
        return self.verdict == "agrees"

    def __bool__(self) -> bool:
        return self.agrees

    def __str__(self) -> str:
        return "\n".join([*self.lines, *map(str, self.mismatches)])


def verify(
    model: Any,
    f: FilePath,
    inputs: Iterable[Any] | None = None,
    *,
    example: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    runtime_libraries: Sequence[FilePath] = (),
    method: str = "forward",
) -> Report:
    """Compares the file `f`, which any tool may have written, with `model`, which need not be exportable.

    inputs: the arguments of each call, as `args` is for export. Without them, inputs are made up to fit the file's.
    example: the arguments of one call, which those that are made up resemble.
    rtol, atol: a fixed tolerance, in place of one that follows the model's dtypes and each output's scale.
    runtime_libraries: shared libraries that define custom operators for ONNX Runtime.

    Raises ExportError for bad inputs, and for a file that ONNX Runtime cannot load.
    """
    if not isinstance(f, (str, os.PathLike)):
        raise TypeError(f"f must be a path, not {type(f).__name__}")
    if isinstance(inputs, (torch.Tensor, Mapping, tuple, str)):
        raise TypeError("inputs must be a list with the arguments of each call, as in [(x, mask), (y, mask)]")
    calls = [] if inputs is None else list(inputs)
    if inputs is not None and not calls:
        raise refusal("inputs is empty", "leave it out to verify on inputs that are made up")
    options, interrupts = _native.Options(), Interrupts()
    options.method = _keywords.method(method, model)
    verifying = verify_options(rtol, atol, runtime_libraries)
    verifying.file, verifying.onnxruntime = f, onnxruntime_library()
    with interrupts, contextlib.ExitStack() as loan:
        try:
            keywords = None
            if example is None and calls:
                example = calls[0]
            elif example is None and callable(model) and not _knows_its_inputs(model):
                example, keywords = _as_arguments(_native.examples_for_file(verifying), model)
            source = open_source(model, example, keywords, None, options, interrupts, loan)
            for args in calls:
                verifying.add_call(source.arguments(bind(source.signature, args, None)))
            with ProgressLine() as line:
                verifying.progress = interrupts.guard(line.verifying)
                return to_report(source.native().verify(options, verifying))
        finally:
            interrupts.hold()


def _knows_its_inputs(model: object) -> bool:
    return isinstance(model, torch.export.ExportedProgram) or is_module_of_program(model)


def _as_arguments(examples: dict[str, torch.Tensor], model: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The file's inputs by name where they name a parameter, and else in order. Some may be weights."""
    weights = model.state_dict() if isinstance(model, torch.nn.Module) else {}
    inputs = {name: example for name, example in examples.items() if name not in weights}
    parameters = list(signature_of(getattr(model, "forward", model)).parameters)
    keywords = {name: example for name, example in inputs.items() if name in parameters}
    if keywords.keys() & parameters[: len(inputs) - len(keywords)]:  # those in order would take their places
        keywords = {}
    return tuple(example for name, example in inputs.items() if name not in keywords), keywords


def verify_options(rtol: float | None, atol: float | None, libraries: Sequence[FilePath]) -> _native.VerifyOptions:
    options = _native.VerifyOptions()
    options.rtol, options.atol = _keywords.tolerance("rtol", rtol), _keywords.tolerance("atol", atol)
    options.runtime_libraries = [libraries] if isinstance(libraries, (str, os.PathLike)) else list(libraries or ())
    return options


def to_report(fields: dict[str, Any]) -> Report:
    return Report(**fields | {"mismatches": with_sources(fields["mismatches"])})
