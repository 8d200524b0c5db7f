"""Measures the peak memory of exporting a large archive through the command line, beside PyTorch's exporter."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import table

WIDTH = 4096
LAYER_BYTES = 4 * WIDTH * WIDTH

# The input has three axes, so that every weight must be transposed on its way to the file.
MAKE_ARCHIVE = f"""
import sys, torch
layers = [torch.nn.Linear({WIDTH}, {WIDTH}, bias=False) for _ in range(int(sys.argv[1]))]
torch.jit.script(torch.nn.Sequential(*layers).eval()).save("model.pt")
"""
EXPORT_WITH_PYTORCH = f"""
import torch
torch.onnx.export(torch.jit.load("model.pt"), (torch.zeros(1, 1, {WIDTH}),), "theirs.onnx", dynamo=False)
"""


def peak_bytes(command: list[str], folder: Path) -> int:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return usage.ru_maxrss * 1024


def report(gigabytes: float = 3) -> str:
    layers = round(gigabytes * 2**30 / LAYER_BYTES)
    commands = {
        "`tsonnx export`": ["tsonnx", "export", "model.pt", "-o", "ours.onnx", "--input", f"x:float32[b,n,{WIDTH}]"],
        "`torch.onnx.export(dynamo=False)`": [sys.executable, "-W", "ignore", "-c", EXPORT_WITH_PYTORCH],
    }
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-W", "ignore", "-c", MAKE_ARCHIVE, str(layers)], cwd=folder, check=True)
        peaks = {name: peak_bytes(command, Path(folder)) for name, command in commands.items()}
    weights = layers * LAYER_BYTES
    rows = ([name, f"{peak / 2**30:.2f} GiB", f"{peak / weights:.2f}x"] for name, peak in peaks.items())
    return table([f"{weights / 2**30:.1f} GiB of weights", "Peak memory", "Over the weights"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=3)
    print(report(parser.parse_args().gigabytes))
