"""Verify, with whichever ONNX Runtime is installed. tools/try_runtimes.sh runs this on several."""

import os
from pathlib import Path

import pytest
import torch
from torch import nn

VERIFY = ("export", "model.pt", "-i", "float32[n,4]", "--verify")


@pytest.fixture(autouse=True)
def archive(in_empty_folder):
    torch.jit.script(nn.Linear(4, 2)).save("model.pt")


def test_verify_starts_no_telemetry(cli):
    """Where it is on, the runtime stores an identifier under the home folder."""
    home = Path("home").absolute()
    home.mkdir()
    silencers = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI")
    result = cli(*VERIFY, env={k: v for k, v in os.environ.items() if k not in silencers} | {"HOME": str(home)})
    assert result.returncode == 0, result.stderr
    assert list(home.iterdir()) == []


@pytest.mark.skipif("TSONNX_TOO_OLD_RUNTIME" not in os.environ, reason="needs a library older than 1.22")
def test_too_old_runtime_is_named(cli):
    result = cli(*VERIFY, env=os.environ | {"TSONNX_ONNXRUNTIME": os.environ["TSONNX_TOO_OLD_RUNTIME"]})
    assert result.returncode == 1
    assert "cannot verify with ONNX Runtime 1.21" in result.stderr
    assert "1.22 and later" in result.stderr
