"""Tests an installed wheel: run it with the Python that has it. Nothing here puts back what torch has removed."""

import importlib.metadata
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
HERE = Path(__file__).parent
BINARIES = [*PACKAGE.glob("*.so*"), PACKAGE / "tsonnx", *PACKAGE.glob("lib/*")]
MINOR = ".".join(torch.__version__.split(".")[:2])
FROM_TORCH_OR_SYSTEM = re.compile(r"(lib(torch\w*|c10|c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)|ld-linux.*)\.so[.\d]*")
NEWEST_ON_SYSTEM = {"GLIBC": (2, 35), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13)}  # as docs/installing.md promises

EXPORT = """
model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.ReLU())
for form in model, torch.jit._script.script(model), torch.export.export(model, (torch.ones(2, 3),)):
    tsonnx.export(form, torch.ones(2, 3), "m.onnx", verify=True)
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
    assert result.returncode == 0, result.stdout + result.stderr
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


def test_keeps_onnx_and_protobuf_private():
    for binary in BINARIES:
        assert not re.search(r"4onnx|8protobuf", succeed("nm", "--dynamic", binary)), binary


def test_asks_for_every_patch_release_of_its_torch():
    assert f"torch=={MINOR}.*" in importlib.metadata.requires("tsonnx")
    assert "manylinux_2_35_x86_64" in importlib.metadata.distribution("tsonnx").read_text("WHEEL")


def test_refuses_with_the_reason():
    export = "tsonnx.export(lambda x: torch.linalg.eigvals(x), torch.ones(2, 2), 'm.onnx')"
    result = run(sys.executable, "-c", f"import torch, tsonnx; {export}")
    assert result.returncode == 1
    assert "ExportError" in result.stderr and "cannot export aten::linalg_eig" in result.stderr


def test_command_exports_and_verifies():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.Upsample(scale_factor=2)).eval()
    torch.jit._script.script(model).save("scripted.pt")
    torch.export.save(torch.export.export(model, (torch.ones(1, 3, 4, 4),)), "program.pt2")
    succeed(COMMAND, "export", "scripted.pt", "--input", "x:float32[n,3,h=4,w=4]", "--verify")
    succeed(COMMAND, "export", "program.pt2", "--verify")
    assert Path("scripted.onnx").exists() and Path("program.onnx").exists()


def test_command_keeps_its_exit_codes():
    assert run(COMMAND, "export", "absent.pt").returncode == 1
    assert run(COMMAND, "--absent").returncode == 2


@pytest.mark.parametrize("is_supported", [False, True])
def test_another_torch_is_named(tmp_path, is_supported):
    other = ("2.14" if MINOR == "2.13" else "2.13") if is_supported else "2.12"
    (tmp_path / "torch").mkdir()
    for name in "__init__.py", "version.py":
        (tmp_path / "torch" / name).write_text(f"__version__ = '{other}.1+cpu'")
    for words in [COMMAND, "ops"], [sys.executable, "-c", "import tsonnx"]:
        result = run(*words, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert result.returncode == 1
        assert f"built for torch {MINOR}, but torch {other}.1+cpu is installed" in result.stderr
        assert (f"./dev wheel {other} --python" if is_supported else "supports torch 2.13, ") in result.stderr


def build(project, *definitions):
    package = succeed(sys.executable, "-m", "tsonnx", "--cmake-dir").strip()
    definitions = ["-DCMAKE_CXX_COMPILER=/usr/bin/g++", *definitions]
    succeed("cmake", "-S", project, "-B", "build", "-G", "Ninja", f"-Dtsonnx_DIR={package}", *definitions)
    succeed("cmake", "--build", "build")


def test_the_cpp_example_builds_with_the_systems_compiler(monkeypatch):
    build(HERE.parents[1] / "examples/cpp")
    (runtime,) = PACKAGE.parent.glob("onnxruntime/capi/libonnxruntime.so*")
    monkeypatch.setenv("TSONNX_ONNXRUNTIME", str(runtime))
    assert "trained.onnx" in succeed("build/train_and_export")


@pytest.mark.skipif("TSONNX_OTHER_LIBRARIES" not in os.environ, reason="set TSONNX_OTHER_LIBRARIES to a conda prefix")
def test_a_program_has_its_own_onnx_protobuf_and_abseil():
    build(HERE / "own_libraries", f"-DCMAKE_PREFIX_PATH={os.environ['TSONNX_OTHER_LIBRARIES']}")
    assert succeed("build/own_libraries") == "1 Add\n"


@pytest.mark.skipif("TSONNX_OTHER_LIBRARIES" not in os.environ, reason="set TSONNX_OTHER_LIBRARIES to a conda prefix")
def test_a_file_that_sees_another_abseil_does_not_compile():
    folders = [f"-I{os.environ['TSONNX_OTHER_LIBRARIES']}/include", f"-I{PACKAGE}/include"]
    result = run("/usr/bin/g++", "-std=c++20", "-E", *folders, "-xc++", "-", input="#include <tsonnx/diagnostic.h>")
    assert result.returncode != 0 and "another release of abseil" in result.stderr
