"""Archives from other machines, older releases and later processing export as they are."""

import re
import zipfile
from pathlib import Path

import onnx
import pytest
import torch
from torch import nn

from support import rewrite, run

X = torch.arange(6.0).view(2, 3)


def export(cli, *words):
    result = cli("export", "model.pt", "--verify", *words)
    assert (result.returncode, result.stderr) == (0, "")
    return onnx.load("model.onnx")


class Placed(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.device = nn.Linear(3, 3), torch.device("cpu")

    def forward(self, x):
        return self.layer(x.to(self.device)) + torch.arange(3, device=torch.device("cpu"))


@pytest.mark.parametrize("traced", [False, True])
def test_an_archive_saved_on_a_gpu(cli, traced):
    def to_gpu(name, contents):
        if name.endswith(".py"):
            return contents.replace(b'"cpu"', b'"cuda:0"')
        return contents.replace(b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:0") if name.endswith(".pkl") else contents

    model = Placed().eval()
    (torch.jit.trace(model, X) if traced else torch.jit.script(model)).save("model.pt")
    rewrite("model.pt", to_gpu)
    with pytest.raises(RuntimeError, match=r"(?i)cuda|nvidia"):
        torch.jit.load("model.pt")
    proto = export(cli) if traced else export(cli, "-i", "2x3")
    torch.testing.assert_close(run(proto, x=X)[0], model(X))


def test_an_archive_from_pytorch_1_5_keeps_its_integer_division(cli):
    class Halve(nn.Module):
        def forward(self, x):
            return torch.div(x, 2)

    def to_version_3(name, contents):
        if name.endswith(("byteorder", "serialization_id", ".debug_pkl")):
            return None
        return b"3\n" if name.endswith("/version") else contents

    torch.jit.script(Halve()).save("model.pt")
    rewrite("model.pt", to_version_3)
    x = torch.tensor([-3, 3, 4])
    assert run(export(cli, "-i", "long[n]"), x=x)[0].tolist() == torch.jit.load("model.pt")(x).tolist() == [-1, 1, 2]


@pytest.mark.parametrize("traced", [False, True])
def test_a_frozen_archive(cli, traced):
    model = nn.Sequential(nn.Conv1d(2, 4, 1), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(3, 2)).eval()
    torch.jit.freeze(torch.jit.trace(model, X[None]) if traced else torch.jit.script(model)).save("model.pt")
    batch = torch.randn(4, 2, 3)
    torch.testing.assert_close(run(export(cli, "-i", "x:[-1, 2, 3]"), x=batch)[0], model(batch))


def test_an_archive_saved_without_crcs(cli):
    torch.jit.script(nn.Linear(3, 2)).save("model.pt")
    data = bytearray(Path("model.pt").read_bytes())
    for header in re.finditer(b"PK\1\2", data):
        data[header.start() + 16 : header.start() + 20] = bytes(4)
    Path("model.pt").write_bytes(data)
    assert {info.CRC for info in zipfile.ZipFile("model.pt").infolist()} == {0}
    export(cli, "-i", "2x3")


def test_an_archive_that_macos_has_zipped_again(cli):
    torch.jit.script(nn.Linear(3, 20000)).save("first.pt")
    with zipfile.ZipFile("first.pt") as first, zipfile.ZipFile("model.pt", "w", zipfile.ZIP_DEFLATED) as again:
        again.mkdir("first")
        for name in first.namelist():
            again.writestr(name, first.read(name))
            again.writestr(f"__MACOSX/{name}", b"\0\5\26\7")
    result = cli("export", "model.pt", "-i", "2,3", "--verify")
    assert result.returncode == 0, result.stderr
