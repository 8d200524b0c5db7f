"""Exports PyTorch models to ONNX: right for every input that the declared shapes allow, or refused with the reason."""

import torch

from tsonnx._build import VERSION as __version__
from tsonnx._dependencies import require_torch as _require_torch

_require_torch(torch.__version__)  # before the native module loads

from tsonnx._diagnostics import Diagnostic, ExportError, ExportWarning
from tsonnx._export import export
from tsonnx._redirect import redirect
from tsonnx._result import ExportResult
from tsonnx._symbolics import Graph, Value
from tsonnx._verify import Report, verify

__all__ = [
    "Diagnostic",
    "ExportError",
    "ExportResult",
    "ExportWarning",
    "Graph",
    "Report",
    "Value",
    "__version__",
    "export",
    "redirect",
    "verify",
]
