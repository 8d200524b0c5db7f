"""What tsonnx.export gives."""

import dataclasses
import os
from typing import TYPE_CHECKING

import torch

from tsonnx import _native
from tsonnx._diagnostics import Diagnostic, refusal
from tsonnx._verify import FilePath, Report

if TYPE_CHECKING:
    import onnx


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportResult:
    """`print` shows the file's inputs, outputs, operators, weights and assumptions."""

    warnings: tuple[Diagnostic, ...]
    assumptions: tuple[Diagnostic, ...]  # what the file takes for granted about its inputs
    report: Report | None  # if it was verified
    initial_state: dict[str, torch.Tensor] = dataclasses.field(repr=False, compare=False)  # by input, with state=True
    _lines: tuple[str, ...] = dataclasses.field(repr=False)
    _model: _native.Model | None = dataclasses.field(repr=False)  # if it was not written
    _external_data: bool = dataclasses.field(repr=False)

    @property
    def max_errors(self) -> dict[str, float]:
        return {} if self.report is None else self.report.max_errors

    @property
    def model_proto(self) -> "onnx.ModelProto":
        """A new copy, of an export with `f=None`. It needs the package onnx."""
        import onnx

        return onnx.load_from_string(self._held().serialize())

    def save(self, path: FilePath, *, external_data: bool | None = None) -> None:
        """Writes an export with `f=None`, with the weights as they were then."""
        self._held().save(os.fspath(path), self._external_data if external_data is None else external_data, None)

    def _held(self) -> _native.Model:
        if self._model is None:
            raise refusal("the model was written to `f`, and is not kept", "export with f=None to keep it")
        return self._model

    def __str__(self) -> str:
        verified = () if self.report is None else self.report.lines
        return "\n".join([*self._lines, *map(str, self.assumptions + self.warnings), *verified])
