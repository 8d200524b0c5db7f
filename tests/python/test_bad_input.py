"""Each mistake exits with 1, names its cause, and leaves every file as it was."""

import os
import pickle
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest
import torch
from torch import nn

import tsonnx
from support import rewrite

X = torch.ones(2, 3)


def archive(path):
    torch.jit.script(nn.Linear(3, 4000)).save(path)


def truncated(path):
    archive(path)
    os.truncate(path, path.stat().st_size // 2)


def zipped(*records):
    def write(path):
        with zipfile.ZipFile(path, "w") as file:
            for record in records:
                file.writestr(record, "3")

    return write


class Explosive:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_refused(cli, *words, saying, **options):
    Path("model.onnx").write_text("old")
    before = files()
    result = cli("export", "model.pt", *words, **options)
    assert result.returncode == 1 and result.stderr.startswith("error: ")
    assert all(part in result.stderr for part in saying), result.stderr
    assert "'model.pt'" in result.stderr and "frame #" not in result.stderr and files() == before


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "empty"),
        (Path.mkdir, "folder"),
        (truncated, "truncated"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"),
        (lambda path: torch.save(Explosive(), path), "torch.save wrote it"),
        (lambda path: torch.save(Explosive(), path, _use_new_zipfile_serialization=False), "torch.save wrote it"),
        (lambda path: tsonnx.export(torch.relu, X, path), "ONNX file"),
        (zipped("m/version", "m/archive_format"), "holds no program"),
        (zipped("notes.txt"), "zip file"),
        (zipped("m/version", "m/constants.pkl", "m/data.pkl"), "damaged"),
        (lambda path: torch.jit.save_jit_module_to_flatbuffer(torch.jit.script(nn.ReLU()), path), "flatbuffer"),
        (lambda path: path.write_bytes(struct.pack("<Q", 8) + b'{"a":{}}'), "safetensors"),
        (lambda path: path.symlink_to(os.devnull), "a pipe or a device"),
        (lambda path: path.write_text("hello"), "not a TorchScript or .pt2 archive"),
    ],
)
def test_files_that_are_not_archives(cli, write, cause):
    write(Path("model.pt"))
    assert_refused(cli, saying=["'model.pt'", cause])


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ([], ["(input: Tensor)", "0 inputs"]),
        (["-i", "2x3", "-i", "2x3"], ["2 inputs"]),
        (["-i", "2x5"], ["3", "5"]),
        (["-i", "[n,k]"], ["'k'", "fixes it at 3", "linear"]),
        (["-i", "[n,k=5]"], ["'k'", "fixes it at 3", "example size is 5"]),
        (["-i", "2x3", "--output-name", "input"], ["'input' is given to two"]),
        (["-i", "None"], ["'input'", "Tensor"]),
        (["-i", "x:flaot[2,3]"], ["  x:flaot[2,3]\n    ^"]),
        (["-i", "2x3", "--method", "encode"], ["no method 'encode'", "forward"]),
        (["-i", "2x3", "-o", "./model.pt"], ["it is the archive"]),
        (["-i", "2x3", "-o", "absent/model.onnx"], ["absent/model.onnx"]),
        (["-i", "2x3", "--target", "openvion"], ["did you mean 'openvino'"]),
        (["-i", "2x3", "--without", "Gem"], ["did you mean 'Gemm'"]),
        (["-i", "2x3", "--opset", "99"], ["99"]),
        (["-i", "2x3", "--load-library", "absent.so"], ["absent.so"]),
    ],
)
def test_flags_that_do_not_fit(cli, words, saying):
    archive("model.pt")
    assert_refused(cli, *words, saying=saying)


@pytest.mark.parametrize(("words", "file"), [([], "model.onnx"), (["--external-data"], "model.onnx.data")])
def test_a_full_disk(cli, words, file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    archive("model.pt")
    Path("model.onnx.data").write_text("old")
    assert_refused(cli, "-i", "2x3", *words, saying=[file, "too large"], preexec_fn=limit)


def test_fixed_sizes_on_which_pytorch_always_raises(cli):
    torch.jit.script(nn.Sequential(nn.Conv2d(3, 8, 3), nn.AdaptiveAvgPool2d(1))).save("model.pt")
    assert_refused(cli, "-i", "[batch,3,2,2]", saying=["conv"])


def test_a_full_standard_output():
    archive("model.pt")
    with open("/dev/full", "w") as full:
        result = subprocess.run(["tsonnx", "inspect", "model.pt"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 1 and b"cannot write to the standard output" in result.stderr


def test_a_name_never_reaches_the_terminal_as_an_escape_sequence(cli):
    torch.jit.trace(lambda named: named["\x1b[2J"] + 1, ({"\x1b[2J": X},)).save("model.pt")
    result = cli("export", "model.pt", "-i", "dict(\x1bc: 2x3)")
    assert "\\x1b[2J" in result.stderr and "\x1b" not in result.stderr + result.stdout


def flipped(record):
    def damage(path):
        data = bytearray(path.read_bytes())
        start = next(info.header_offset for info in zipfile.ZipFile(path).infolist() if info.filename.endswith(record))
        data[start + 30 + sum(struct.unpack_from("<HH", data, start + 26)) + 3] ^= 0x40
        path.write_bytes(data)

    return damage


def resized(record, change):
    return lambda path: rewrite(path, lambda name, contents: change(contents) if name == record else contents)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flipped("model/data/0"), "data/0 fails its CRC"),
        (flipped("model/data.pkl"), "data.pkl fails its CRC"),
        (flipped(".py"), ".py"),
        (resized("model/data/1", lambda contents: contents[:-4]), "data/1 has a size of 15996 bytes, not 16000"),
        (resized("model/data/1", lambda contents: contents * 2), "data/1 has a size"),
        (resized("model/data/1", lambda contents: None), "data/1 is missing"),
    ],
)
def test_a_damaged_record(cli, damage, cause):
    archive("model.pt")
    damage(Path("model.pt"))
    assert_refused(cli, "-i", "2x3", saying=["damaged", cause])


@pytest.mark.parametrize(("name", "words"), [("other.pt", []), ("other.pt.data", ["--external-data"])])
@pytest.mark.parametrize(
    "write",
    [
        archive,
        lambda path: torch.save(X, path),
        lambda path: torch.save(X, path, _use_new_zipfile_serialization=False),
        lambda path: path.write_bytes(pickle.dumps(X)),
        lambda path: torch.jit.save_jit_module_to_flatbuffer(torch.jit.script(nn.ReLU()), path),
        lambda path: path.write_bytes(struct.pack("<Q", 8) + b'{"a":{}}'),
    ],
    ids=["archive", "checkpoint", "old checkpoint", "pickle", "flatbuffer", "safetensors"],
)
def test_the_output_never_replaces_an_archive(cli, write, name, words):
    archive("model.pt")
    write(Path(name))
    assert_refused(cli, "-i", "2x3", "-o", "other.pt", *words, saying=[f"'{name}': it is an archive"])
