"""Interrupts and progress while a file is written."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

COMMAND = ["tsonnx", "export", "model.pt", "-i", "1x1000", "-o", "model.onnx"]
SCRIPT = "import torch, tsonnx; tsonnx.export(torch.jit.load('model.pt'), torch.ones(1, 1000), 'model.onnx', {})"


def save_archive(megabytes):
    layer = nn.Linear(1000, 1)
    layer.weight.data, layer.bias = torch.zeros(megabytes * 250, 1000), None
    torch.jit.script(layer).save("model.pt")


@pytest.mark.parametrize(
    ("command", "status", "saying"),
    [
        ([*COMMAND, "--external-data"], 1, "writing 'model.onnx' was interrupted"),
        ([sys.executable, "-c", SCRIPT.format("external_data=True")], -signal.SIGINT, "KeyboardInterrupt"),
    ],
    ids=["command", "python"],
)
def test_ctrl_c_while_writing_leaves_the_old_file(command, status, saying):
    save_archive(4)
    Path("model.onnx").write_text("old")
    os.mkfifo("model.onnx.data")  # holds the writer in the middle of the weights, until the signal is sent
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        with open("model.onnx.data", "rb") as weights:
            weights.read(1)
            process.send_signal(signal.SIGINT)
            weights.read()
        assert saying in process.stderr.read()
    assert process.returncode == status and Path("model.onnx").read_text() == "old"
    assert sorted(os.listdir()) == ["model.onnx", "model.onnx.data", "model.pt"]


def test_a_large_file_shows_progress_only_on_a_terminal(cli):
    save_archive(260)
    command = [*COMMAND[:-1], os.devnull]
    assert cli(*command[1:]).stderr == ""
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b"\r\x1b[K"):  # the line is wiped at the end
            shown += os.read(ours, 4096)
    os.close(ours)
    os.remove("model.pt")
    assert process.returncode == 0 and b"\rwriting 0.3 GB: 100%" in shown
