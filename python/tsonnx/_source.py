"""What every front end offers."""

import abc
import inspect
from typing import Any

import torch

from tsonnx import _native
from tsonnx._call import Call
from tsonnx._diagnostics import Diagnostic


class Source(abc.ABC):
    """A model whose example inputs are declared in the options."""

    def __init__(self, signature: inspect.Signature, example: Call, options: _native.Options) -> None:
        self.signature, self.example, self.options = signature, example, options

    @abc.abstractmethod
    def native(self) -> _native.Source: ...

    @abc.abstractmethod
    def arguments(self, call: Call) -> tuple[Any, ...]:
        """Of another call than the example's."""

    def export(self) -> tuple[_native.Model, list[Diagnostic]]:
        """With the warnings that the library does not know of."""
        return self._export(self.native()), []

    def _export(self, native: _native.Source) -> _native.Model:
        return native.export(self.options, torch.cuda.is_initialized())  # type: ignore[no-untyped-call]
