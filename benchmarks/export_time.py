"""Times tsonnx beside both of PyTorch's exporters, in one run, on full-size models with random weights."""

import argparse
import dataclasses
import importlib.util
import io
import re
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers

import tsonnx
from measure import best_times, table

ROUNDS = 5


@dataclasses.dataclass
class Subject:
    model: torch.nn.Module
    example: torch.Tensor
    axes: dict[int, str]


@dataclasses.dataclass
class Timing:
    name: str
    ours: float
    plain_write: float
    torchscript: float
    ours_eager: float
    torchscript_eager: float
    dynamo: float | None  # None without onnxscript, which that exporter needs


class LastHiddenState(torch.nn.Module):
    def __init__(self, config: transformers.PretrainedConfig) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_config(config)

    def forward(self, ids: torch.Tensor) -> Any:
        return self.model(ids, attention_mask=torch.ones_like(ids)).last_hidden_state


def vision(name: str) -> Subject:
    return Subject(torchvision.models.get_model(name), torch.randn(2, 3, 224, 224), {0: "batch"})


def text(config: transformers.PretrainedConfig) -> Subject:
    return Subject(LastHiddenState(config), torch.randint(1000, (2, 32)), {0: "batch", 1: "length"})


SUBJECTS: dict[str, Callable[[], Subject]] = {
    "ResNet-50": lambda: vision("resnet50"),
    "MobileNetV3": lambda: vision("mobilenet_v3_large"),
    "DenseNet-121": lambda: vision("densenet121"),
    "Swin-T": lambda: vision("swin_t"),
    "BERT-base": lambda: text(transformers.BertConfig()),
    "GPT-2": lambda: text(transformers.GPT2Config(use_cache=False)),
}


def time_dynamo(subject: Subject, path: Path) -> float | None:
    """This exporter takes no TorchScript, so it starts from the eager module. It is slow enough to run once."""
    if importlib.util.find_spec("onnxscript") is None:
        return None
    shapes = [dict.fromkeys(subject.axes, torch.export.Dim.AUTO)]
    export = partial(torch.onnx.export, dynamo=True, dynamic_shapes=shapes, verbose=False)
    return best_times(1, lambda: export(subject.model, (subject.example,), path))[0]


def time_exports(name: str, folder: Path) -> Timing:
    subject = SUBJECTS[name]()
    with torch.no_grad():
        traced = torch.jit.trace(subject.model.eval(), subject.example, check_trace=False)
    loaded = torch.jit.load(io.BytesIO(traced.save_to_buffer()))
    options: dict[str, Any] = {"input_names": ["x"], "dynamic_axes": {"x": subject.axes}}

    def both(model: torch.nn.Module) -> list[float]:
        return best_times(
            ROUNDS,
            lambda: tsonnx.export(model, (subject.example,), folder / "ours.onnx", **options),
            lambda: torch.onnx.export(model, (subject.example,), folder / "theirs.onnx", dynamo=False, **options),
        )

    (ours, theirs), (ours_eager, theirs_eager) = both(loaded), both(subject.model)
    (plain_write,) = best_times(ROUNDS, partial((folder / "plain").write_bytes, (folder / "ours.onnx").read_bytes()))
    return Timing(
        name, ours, plain_write, theirs, ours_eager, theirs_eager, time_dynamo(subject, folder / "dynamo.onnx")
    )


def measure(pattern: str = "") -> list[Timing]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return [time_exports(name, Path(folder)) for name in SUBJECTS if re.search(pattern, name)]


def report(timings: list[Timing]) -> str:
    def peer(seconds: float | None, ours: float) -> str:
        return f"{seconds:.2f} s ({seconds / ours:.1f}x)" if seconds else "not run"

    from_archive = [[t.name, f"{t.ours:.3f} s", f"{t.plain_write:.3f} s", peer(t.torchscript, t.ours)] for t in timings]
    from_eager = [
        [t.name, f"{t.ours_eager:.3f} s", peer(t.torchscript_eager, t.ours_eager), peer(t.dynamo, t.ours_eager)]
        for t in timings
    ]
    return "\n\n".join(
        [
            table(["From a loaded archive", "tsonnx", "Plain write", "`dynamo=False`"], from_archive),
            table(["From the eager module", "tsonnx", "`dynamo=False`", "`dynamo=True`"], from_eager),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the models whose name matches this regular expression")
    print(report(measure(parser.parse_args().k)))
