"""What pip calls to build tsonnx, for the torch that the user has. It needs nothing installed but pip."""

import json
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from shutil import move

_FIND_TORCH = """
import importlib.metadata, json
found = importlib.metadata.distributions(name="torch")
print(json.dumps([(torch.version, str(torch.locate_file("torch"))) for torch in found]))
"""


def _for_users_torch() -> list[str]:
    """Build isolation hides the user's packages through two variables, but pip would still replace their torch."""
    unhidden = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    for environment in dict(os.environ), unhidden:
        for version, folder in json.loads(
            subprocess.check_output([sys.executable, "-c", _FIND_TORCH], env=environment)
        ):
            # conda's torch keeps its headers elsewhere; PyPI's of the same version stands in for it.
            return [version, *(["--torch-folder", folder] if Path(folder, "include/pybind11").is_dir() else [])]
    return []


def _require_system_that_runs_a_wheel() -> None:
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split("."))) < (2, 35):
        sys.exit("tsonnx: a wheel needs Linux with glibc 2.35 or later, as on Ubuntu 22.04 and Debian 12")
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("tsonnx: a wheel needs CPython, and not its free-threaded build")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    _require_system_that_runs_a_wheel()
    python = sysconfig.get_python_version()
    with tempfile.TemporaryDirectory() as folder:
        command = ["bash", "tools/wheel/build.sh", *_for_users_torch(), "--python", python, "--into", folder]
        if status := subprocess.call(command, env=os.environ | {"TSONNX_BOOTSTRAP_PYTHON": sys.executable}):
            sys.exit(status)
        (wheel,) = Path(folder).iterdir()
        move(wheel, Path(wheel_directory) / wheel.name)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sys.exit("tsonnx: there is no source distribution; build a wheel, or install from the checkout or its git URL")
