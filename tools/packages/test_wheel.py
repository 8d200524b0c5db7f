"""Tests an installed wheel: run it with the Python that has it, be its torch conda's or PyPI's."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

PACKAGE = Path(importlib.util.find_spec("tsonnx").origin).parent
COMMAND = Path(sys.executable).with_name("tsonnx")
BINARIES = [*PACKAGE.glob("_native*.so"), PACKAGE / "tsonnx", *PACKAGE.glob("lib/*")]
FROM_TORCH_OR_SYSTEM = re.compile(r"(lib(torch\w*|c10|c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)|ld-linux.*)\.so[.\d]*")
NEWEST_ON_SYSTEM = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13)}  # as docs/installing.md promises

EXPORT = """
model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.ReLU())
for form in model, torch.jit.script(model):
    tsonnx.export(form, torch.ones(2, 3), "m.onnx", input_names=["x"], dynamic_axes={"x": {0: "n"}}, verify=True)
"""
USE_THE_OTHERS = """
import google.protobuf.descriptor_pb2, onnx, onnxruntime
onnx.defs.get_schema("Relu")
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def succeed(*words):
    result = run(*words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_is_installed_with_its_types():
    assert PACKAGE.is_relative_to(sys.prefix)
    assert (PACKAGE / "py.typed").exists() and (PACKAGE / "_native.pyi").exists()


def test_needs_nothing_from_where_it_was_built():
    for binary in BINARIES:
        headers = succeed("objdump", "--private-headers", binary)
        for path in re.findall(r"R(?:UN)?PATH +(\S+)", headers):
            assert all(folder.startswith("$ORIGIN") for folder in path.split(":")), binary
        for library in re.findall(r"NEEDED +(\S+)", headers):
            assert FROM_TORCH_OR_SYSTEM.fullmatch(library) or (PACKAGE / "lib" / library).exists(), binary
        for name, version in re.findall(r"\b(GLIBC|GLIBCXX|CXXABI)_([\d.]+)", headers):
            assert tuple(map(int, version.split("."))) <= NEWEST_ON_SYSTEM[name], binary


@pytest.mark.parametrize("others_first", [False, True])
def test_exports_beside_onnx_and_protobuf(others_first):
    steps = ["import torch, tsonnx" + EXPORT, USE_THE_OTHERS]
    check = "onnx.checker.check_model('m.onnx', full_check=True); onnxruntime.InferenceSession('m.onnx')"
    succeed(sys.executable, "-c", "".join(reversed(steps) if others_first else steps) + check + EXPORT)


def test_loads_its_own_onnx_and_keeps_it_private():
    code = """
import ctypes, tsonnx
assert not hasattr(ctypes.CDLL(None), "_ZN4onnx10ModelProto5ClearEv")
print(open("/proc/self/maps").read())
"""
    assert set(re.findall(r"\S+/libonnx\.so", succeed(sys.executable, "-c", code))) == {f"{PACKAGE}/lib/libonnx.so"}
    assert "_ZN4onnx10ModelProto5ClearEv" in succeed("nm", "--dynamic", "--defined-only", PACKAGE / "lib/libonnx.so")


def test_refuses_with_the_reason():
    export = "tsonnx.export(lambda x: torch.linalg.eigvals(x), torch.ones(2, 2), 'm.onnx')"
    result = run(sys.executable, "-c", f"import torch, tsonnx; {export}")
    assert result.returncode == 1
    assert "ExportError" in result.stderr and "cannot export aten::linalg_eig" in result.stderr


def test_command_exports_and_verifies():
    torch.jit.trace(torch.nn.Linear(3, 2), torch.ones(1, 3)).save("model.pt")
    succeed(COMMAND, "export", "model.pt", "--verify")
    assert Path("model.onnx").exists()


def test_command_keeps_its_exit_codes():
    assert run(COMMAND, "export", "absent.pt").returncode == 1
    assert run(COMMAND, "--absent").returncode == 2


def test_another_torch_is_named(tmp_path):
    (tmp_path / "torch").mkdir()
    for name in "__init__.py", "version.py":
        (tmp_path / "torch" / name).write_text("__version__ = '2.12.1+cpu'")
    for words in [COMMAND, "ops"], [sys.executable, "-c", "import tsonnx"]:
        result = run(*words, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert result.returncode == 1
        assert "built for torch 2.13.0, but torch 2.12.1+cpu is installed" in result.stderr
