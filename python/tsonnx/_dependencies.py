"""The packages that the native code runs against. The command uses this too, so it imports none of them."""

import importlib.util
import os
import sys
from pathlib import Path

from tsonnx._build import SUPPORTED_TORCH_VERSIONS, TORCH_VERSION, VERSION


def package_folder(name: str) -> Path | None:
    package = importlib.util.find_spec(name)
    return None if package is None or package.origin is None else Path(package.origin).parent


def require_torch(installed: str | None) -> None:
    """libtorch's binary interface changes with each minor version, so beside another the native code would crash."""
    minor = ".".join((installed or "").split(".")[:2])
    if minor == TORCH_VERSION:
        return
    problem = f"this tsonnx was built for torch {TORCH_VERSION}"
    if installed is None:
        raise ImportError(f"{problem}, which is not installed: pip install 'torch=={TORCH_VERSION}.*'")
    if minor not in SUPPORTED_TORCH_VERSIONS:
        versions = ", ".join(SUPPORTED_TORCH_VERSIONS)
        raise ImportError(f"{problem}, but torch {installed} is installed; this release supports torch {versions}")
    raise ImportError(
        f"{problem}, but torch {installed} is installed: install the wheel tsonnx-{VERSION}+torch{minor}. pip builds "
        f"it from the source, as does `./dev wheel {minor} --python 3.{sys.version_info.minor}`"
    )


def onnxruntime_library() -> str:
    """The shared library inside the onnxruntime package, unless the user has chosen another."""
    folder = package_folder("onnxruntime")
    if folder is None or "TSONNX_ONNXRUNTIME" in os.environ:
        return ""
    return str(next(folder.glob("capi/libonnxruntime.so*"), ""))
