"""Exports PyTorch models to ONNX: right for every input that the declared shapes allow, or refused with the reason."""

import torch

from tsonnx._build import TORCH_VERSION as _TORCH_VERSION
from tsonnx._build import VERSION as __version__

# Checked before the native module loads, since libtorch has no stable binary interface.
if torch.__version__.partition("+")[0] != _TORCH_VERSION:
    raise ImportError(
        f"this tsonnx was built for torch {_TORCH_VERSION}, but torch {torch.__version__} is installed: "
        f"install torch=={_TORCH_VERSION}, or build tsonnx again"
    )

from tsonnx._diagnostics import Diagnostic, ExportError, ExportWarning
from tsonnx._export import ExportResult, export
from tsonnx._symbolics import Graph, Value

__all__ = ["Diagnostic", "ExportError", "ExportResult", "ExportWarning", "Graph", "Value", "__version__", "export"]
