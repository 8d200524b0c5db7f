"""The symbolics that users have given to torch.onnx.register_custom_op_symbolic."""

from collections.abc import Callable
from typing import Any

from tsonnx import _native, _torch
from tsonnx._diagnostics import Diagnostic
from tsonnx._symbolics import Symbolic, written_for_torch_onnx

# They register symbolics for operators that tsonnx has its own for, and that rest on the old exporter's insides.
_LIBRARIES = ("torch.", "torchvision.")


def symbolics(opset: int, warn: Callable[[Diagnostic], None]) -> dict[str, Symbolic]:
    """By operator. `warn` is told once of each that is used in place of one of tsonnx's."""
    found = {}
    for op, by_opset in _torch.registered_symbolics().items():
        versions = [version for version in by_opset if version <= opset]
        if not versions and _native.has_symbolic(op):
            continue
        symbolic = by_opset[max(versions, default=min(by_opset))]
        if _torch.is_operator(op) and not str(getattr(symbolic, "__module__", "")).startswith(_LIBRARIES):
            found[op] = _announcing(op, written_for_torch_onnx(symbolic, opset), warn)
    return found


def _announcing(op: str, symbolic: Symbolic, warn: Callable[[Diagnostic], None]) -> Symbolic:
    is_first = True

    def announced(*arguments: Any) -> Any:
        nonlocal is_first
        if is_first and _native.has_symbolic(op):
            reason = "a symbolic that is registered with torch.onnx replaces tsonnx's own"
            warn(Diagnostic(reason, "torch.onnx.unregister_custom_op_symbolic takes it away", op, severity="warning"))
        is_first = False
        return symbolic(*arguments)

    return announced
