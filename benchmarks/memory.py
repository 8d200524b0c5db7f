"""Measures the memory and time of exporting a large archive through the command line, beside `cp` and PyTorch."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measure import table

WIDTH = 4096
LAYER_BYTES = 4 * WIDTH * WIDTH
ROUNDS = 3

# The input has three axes, so that every weight must be transposed on its way to the file.
MAKE_ARCHIVES = f"""
import sys, torch
layers = [torch.nn.Linear({WIDTH}, {WIDTH}, bias=False) for _ in range(int(sys.argv[1]))]
model, x = torch.nn.Sequential(*layers).eval(), torch.zeros(1, 2, {WIDTH})
torch.jit.trace(model, x, check_trace=False).save("model.pt")
torch.export.save(torch.export.export(model, (x,)), "model.pt2")
torch.jit.trace(torch.nn.ReLU().eval(), x).save("tiny.pt")
"""
EXPORT_WITH_PYTORCH = f"""
import torch
torch.onnx.export(torch.jit.load("model.pt"), (torch.zeros(1, 2, {WIDTH}),), "out/model.onnx", dynamo=False)
"""
PYTHON = [sys.executable, "-W", "ignore", "-c"]
EXPORT = ["tsonnx", "export", "-o", "out/model.onnx"]
COMMANDS = {
    "`tsonnx export` of a tiny archive": [*EXPORT, "tiny.pt"],
    "`cp`": ["cp", "--reflink=never", "model.pt", "out"],
    "`tsonnx export model.pt`": [*EXPORT, "model.pt"],
    "`tsonnx export model.pt2`": [*EXPORT, "model.pt2"],
    "`tsonnx export model.pt --quantize int4`": [*EXPORT, "model.pt", "--quantize", "int4"],
    "loading it in PyTorch, and `torch.onnx.export`": [*PYTHON, EXPORT_WITH_PYTORCH],
}


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def cost_of(command: list[str], folder: Path) -> Cost:
    for file in (folder / "out").iterdir():
        file.unlink()
    os.sync()
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024)


def report(gigabytes: float = 3) -> str:
    layers = round(gigabytes * 2**30 / LAYER_BYTES)
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "out").mkdir()
        subprocess.run([*PYTHON, MAKE_ARCHIVES, str(layers)], cwd=name, check=True)
        rounds = [[cost_of(command, Path(name)) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    costs = [Cost(min(c.seconds for c in runs), max(c.peak_bytes for c in runs)) for runs in zip(*rounds, strict=True)]
    weights, copying = layers * LAYER_BYTES, costs[1].seconds
    rows = (
        [name, f"{peak / 2**20:.0f} MiB", f"{peak / weights:.2f}x", f"{seconds:.2f} s", f"{seconds / copying:.1f}x"]
        for name, (seconds, peak) in zip(COMMANDS, costs, strict=True)
    )
    return table(
        [f"{weights / 2**30:.1f} GiB of weights", "Peak memory", "Over the weights", "Time", "Over `cp`"], rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=3)
    print(report(parser.parse_args().gigabytes))
