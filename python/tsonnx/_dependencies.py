"""The packages that the native code runs against. The command uses this too, so it imports none of them."""

import importlib.util
import os
from pathlib import Path

from tsonnx._build import TORCH_VERSION


def package_folder(name: str) -> Path | None:
    package = importlib.util.find_spec(name)
    return None if package is None or package.origin is None else Path(package.origin).parent


def require_torch(installed: str | None) -> None:
    """libtorch has no stable binary interface, so with another version the native code would crash."""
    if installed is None or installed.partition("+")[0] != TORCH_VERSION:
        found = "torch is not" if installed is None else f"torch {installed} is"
        raise ImportError(
            f"this tsonnx was built for torch {TORCH_VERSION}, but {found} installed: install torch=={TORCH_VERSION}"
        )


def onnxruntime_library() -> str:
    """The shared library inside the onnxruntime package, unless the user has chosen another."""
    folder = package_folder("onnxruntime")
    if folder is None or "TSONNX_ONNXRUNTIME" in os.environ:
        return ""
    return str(next(folder.glob("capi/libonnxruntime.so*"), ""))
