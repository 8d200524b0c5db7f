"""Times tsonnx beside torch.onnx.export, in one run, from the .pt2 archives of the models of export_time.py."""

import argparse
import re
import statistics
import tempfile
import warnings
from pathlib import Path

import onnx
import torch

import tsonnx
from export_time import ROUNDS, SUBJECTS
from measure import best_times, table


def nodes_in(path: Path) -> int:
    return len(onnx.load(path, load_external_data=False).graph.node)


def measure(name: str, folder: Path) -> tuple[float, list[str]]:
    subject = SUBJECTS[name]()
    archive, ours, theirs = folder / "model.pt2", folder / "ours.onnx", folder / "theirs.onnx"
    shapes = [dict.fromkeys(subject.axes, torch.export.Dim.AUTO)]
    torch.export.save(torch.export.export(subject.model.eval(), (subject.example,), dynamic_shapes=shapes), archive)
    (our_time,) = best_times(ROUNDS, lambda: tsonnx.export(archive, f=ours))
    (their_time,) = best_times(2, lambda: torch.onnx.export(torch.export.load(archive), f=theirs, verbose=False))
    ratio = their_time / our_time
    return ratio, [
        name,
        f"{our_time:.3f} s",
        f"{their_time:.2f} s ({ratio:.0f}x)",
        str(nodes_in(ours)),
        str(nodes_in(theirs)),
    ]


def report(pattern: str = "") -> str:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        ratios, rows = zip(*(measure(name, Path(folder)) for name in SUBJECTS if re.search(pattern, name)), strict=True)
    header = ["From a .pt2 file", "tsonnx", "`torch.onnx.export`", "Our nodes", "Its nodes"]
    mean, geometric = statistics.mean(ratios), statistics.geometric_mean(ratios)
    return f"{table(header, rows)}\n\nThe mean ratio is {mean:.0f}, and the geometric mean {geometric:.0f}."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the models whose name matches this regular expression")
    print(report(parser.parse_args().k))
