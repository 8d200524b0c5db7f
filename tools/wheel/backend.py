"""What pip calls to build tsonnx. It needs nothing installed, so --no-build-isolation changes nothing."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from shutil import move


def _for_users_torch() -> list[str]:
    """Build isolation takes the user's packages off the path, but pip would still replace a torch that does not fit."""
    folders = [*sys.path, sysconfig.get_path("platlib")]
    torch = next(iter(importlib.metadata.distributions(name="torch", path=folders)), None)
    if torch is None:
        return []
    folder = Path(str(torch.locate_file("torch")))
    # conda's torch keeps its headers elsewhere; PyPI's of the same version stands in for it.
    return [torch.version, *(["--torch-folder", str(folder)] if (folder / "include/pybind11").is_dir() else [])]


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    python = sysconfig.get_python_version()
    with tempfile.TemporaryDirectory() as folder:
        command = ["bash", "tools/wheel/build.sh", *_for_users_torch(), "--python", python, "--into", folder]
        if status := subprocess.call(command, env=os.environ | {"TSONNX_BOOTSTRAP_PYTHON": sys.executable}):
            sys.exit(status)
        (wheel,) = Path(folder).iterdir()
        move(wheel, Path(wheel_directory) / wheel.name)
    return wheel.name
