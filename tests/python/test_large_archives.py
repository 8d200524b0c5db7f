"""Weights stay in the archive until they are written."""

import os
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest
import torch
from torch import nn

import tsonnx

X = torch.randn(1, 2, 1024)
# A child starts out as large as its parent, so a small process stands between.
PEAK = "import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, 'tsonnx', sys.argv[1:]), 0)[2].ru_maxrss * 1024)"


def save(kind, layers):
    model = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(layers))).eval()
    if kind == "pt":
        torch.jit.trace(model, X, check_trace=False).save("model.pt")
    else:
        torch.export.save(torch.export.export(model, (X,)), "model.pt2")
    return model


@pytest.mark.parametrize("kind", ["pt", "pt2"])
def test_memory_does_not_follow_the_weights(kind):
    def peaks(layers):
        save(kind, layers)
        command = [sys.executable, "-c", PEAK, "tsonnx", "export", f"model.{kind}"]
        for words in [], ["--quantize", "int4"], ["--precision", "float16"]:
            yield int(subprocess.check_output([*command, *words]).split()[-1])
            os.remove("model.onnx")

    small = list(peaks(8))
    assert all(large - few < 40e6 for large, few in zip(peaks(72), small))  # of 268 MB more


@pytest.mark.parametrize("kind", ["pt", "pt2"])
def test_an_archive_that_shrinks_during_the_export_is_an_error(kind):
    def shrinking(g, x, weight, bias):
        os.truncate(f"model.{kind}", 100)
        return g.op("Add", g.op("MatMul", x, weight), bias)

    save(kind, 2)
    with pytest.raises(tsonnx.ExportError, match="archive"):
        tsonnx.export(f"model.{kind}", f="model.onnx", custom_symbolics={"aten::linear": shrinking})
    assert not Path("model.onnx").exists()


@pytest.mark.parametrize("path", ["a..b.onnx", "folder/../model.onnx", "link.onnx"])
def test_the_runtime_finds_the_data_file(cli, path):
    model = save("pt", 1)
    Path("folder").mkdir()
    Path("link.onnx").symlink_to("target.onnx")
    assert cli("export", "model.pt", "-o", path, "--external-data").returncode == 0
    session = onnxruntime.InferenceSession(path)
    (result,) = session.run(None, {session.get_inputs()[0].name: X.numpy()})
    torch.testing.assert_close(torch.from_numpy(result), model(X))
