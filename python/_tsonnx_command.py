"""The wheel's `tsonnx` command: starts the native program with the libraries of this Python's packages.

It stands outside the package because importing that imports torch, which takes longer than most exports.
"""

import importlib.util
import os
import runpy
import signal
import sys
from pathlib import Path


def main() -> None:
    package = importlib.util.find_spec("tsonnx")
    assert package is not None and package.origin is not None
    sys.modules["tsonnx"] = importlib.util.module_from_spec(package)  # without running its __init__.py
    from tsonnx._dependencies import onnxruntime_library, package_folder, require_torch

    torch = package_folder("torch")
    try:
        require_torch(runpy.run_path(str(torch / "version.py"))["__version__"] if torch else None)
    except ImportError as error:
        sys.exit(f"error: {error}")
    assert torch is not None

    # In conda's torch the libraries are links, and what they need is beside their targets.
    libraries = str((torch / "lib" / "libtorch_cpu.so").resolve().parent)
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [libraries, os.environ.get("LD_LIBRARY_PATH")]))
    if onnxruntime := onnxruntime_library():
        os.environ["TSONNX_ONNXRUNTIME"] = onnxruntime
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(Path(package.origin).with_name("tsonnx"), sys.argv)
