"""Runs our files of pretrained models in ONNX Runtime, beside those of PyTorch's exporter and the runtime's tools."""

import argparse
import dataclasses
import functools
import logging
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import transformers
from onnxruntime.quantization import quant_pre_process, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer
from onnxruntime.transformers.onnx_model import OnnxModel

import tsonnx
from measure import best_times, table

ROUNDS = 12
TEXT = (
    "The library opened at nine, and by ten the reading room was full. Most visitors came for the newspapers, which "
    "arrived by train each morning, but a few asked for maps of the coast and sat with them until the lamps were lit."
)
PRECISIONS: dict[str, dict[str, Any]] = {
    "float32": {},
    "float16": {"precision": "float16"},
    "int8": {"quantize": "int8"},
    "int4": {"quantize": "int4"},
}
# What a session and one run add to a process that has imported the runtime.
RESIDENT = """
import sys, numpy, onnxruntime
def resident(): return int(open("/proc/self/statm").read().split()[1]) * 4096
feeds, before = dict(numpy.load(sys.argv[2])), resident()
onnxruntime.set_default_logger_severity(4)
session = onnxruntime.InferenceSession(sys.argv[1])
session.run(None, feeds)
print(resident() - before)
"""


@dataclasses.dataclass
class Subject:
    model: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    axes: list[dict[int, str]]
    family: str | None  # as the runtime's transformer optimizer names it


@dataclasses.dataclass
class Figures:
    making: float  # seconds
    latency: float
    resident: int  # bytes
    size: int
    error: float


@dataclasses.dataclass
class Row:
    name: str
    ours: Figures
    theirs: Figures


class Encoding(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(*inputs)[0]


class Classifying(Encoding):
    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(*inputs)


class Decoding(Encoding):
    def forward(self, *inputs: torch.Tensor) -> Any:
        cache = transformers.DynamicCache(zip(inputs[1::2], inputs[2::2], strict=True))
        return self.model(inputs[0], past_key_values=cache).logits, *tensors_of(cache)


def tensors_of(cache: Any) -> list[torch.Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def resnet() -> Subject:
    model = timm.create_model("resnet50.a1_in1k", pretrained=True)
    image = torch.nn.functional.interpolate(torch.randn(2, 3, 14, 14), 224, mode="bicubic")
    return Subject(Classifying(model), {"image": image}, [{0: "batch"}], None)


def bert() -> Subject:
    name = "google-bert/bert-base-uncased"
    tokens = transformers.AutoTokenizer.from_pretrained(name)([TEXT, TEXT[:90]], padding=True, return_tensors="pt")
    inputs = {"ids": tokens.input_ids, "mask": tokens.attention_mask}
    return Subject(Encoding(transformers.AutoModel.from_pretrained(name)), inputs, [{0: "batch", 1: "n"}] * 2, "bert")


def gpt2() -> Subject:
    name = "openai-community/gpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    past = tensors_of(model(ids[:, :-1]).past_key_values)
    inputs = {"ids": ids[:, -1:]} | {f"past_{i}": tensor.detach().contiguous() for i, tensor in enumerate(past)}
    return Subject(Decoding(model), inputs, [{}] + [{2: "past"}] * len(past), "gpt2")


SUBJECTS: dict[str, Callable[[], Subject]] = {"ResNet-50": resnet, "BERT-base": bert, "GPT-2 step": gpt2}


def export_with_tsonnx(subject: Subject, precision: str, path: Path) -> None:
    axes = dict(zip(subject.inputs, subject.axes, strict=True))
    arguments = tuple(subject.inputs.values())
    tsonnx.export(subject.model, arguments, path, input_names=list(axes), dynamic_axes=axes, **PRECISIONS[precision])


def export_and_optimize(subject: Subject, path: Path) -> None:
    shapes = (tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in subject.axes),)
    arguments, names = tuple(subject.inputs.values()), list(subject.inputs)
    torch.onnx.export(
        subject.model, arguments, path, input_names=names, dynamic_shapes=shapes, external_data=False, verbose=False
    )
    if subject.family is None:
        quant_pre_process(path, path, skip_symbolic_shape=True)
    else:
        optimizer.optimize_model(str(path), subject.family).save_model_to_file(str(path))


def shrink_with_tools(source: Path, precision: str, path: Path) -> None:
    if precision == "float16":
        model = OnnxModel(onnx.load(source))
        model.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=False)
        model.save_model_to_file(str(path))
    elif precision == "int8":
        proto = onnx.load(source)
        del proto.graph.value_info[:]  # the quantizer transposes weights, and then trips over their declared shapes
        quantize_dynamic(proto, path, per_channel=True, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    elif precision == "int4":
        quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True, accuracy_level=4)
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
    else:
        path.hardlink_to(source)


def compare(subject: Subject, files: dict[Path, float]) -> list[Figures]:
    """`files` gives the seconds that each took to make."""
    feeds = {name: tensor.numpy() for name, tensor in subject.inputs.items()}
    saved = next(iter(files)).with_name("feeds.npz")
    np.savez(saved, **feeds)
    expected = torch.utils._pytree.tree_leaves(subject.model(*subject.inputs.values()))[0].detach().numpy()
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    settings.add_session_config_entry("session.force_spinning_stop", "1")  # or one would slow the next
    runs = [functools.partial(onnxruntime.InferenceSession(path, settings).run, None, feeds) for path in files]
    return [
        Figures(
            making,
            latency,
            int(subprocess.check_output([sys.executable, "-c", RESIDENT, path, saved])),
            path.stat().st_size,
            float(np.std(run()[0] - expected) / np.std(expected)),
        )
        for (path, making), run, latency in zip(files.items(), runs, best_times(ROUNDS, *runs), strict=True)
    ]


def rows_of(name: str, folder: Path) -> list[Row]:
    subject, optimized = SUBJECTS[name](), folder / "optimized.onnx"
    subject.model.eval()
    (exporting,) = best_times(1, lambda: export_and_optimize(subject, optimized))
    files = {}
    for precision in PRECISIONS:
        ours, theirs = folder / f"ours-{precision}.onnx", folder / f"theirs-{precision}.onnx"
        (files[ours],) = best_times(2, functools.partial(export_with_tsonnx, subject, precision, ours))
        files[theirs] = exporting + best_times(1, functools.partial(shrink_with_tools, optimized, precision, theirs))[0]
    figures = compare(subject, files)
    return [Row(f"{name}, {precision}", *figures[2 * i : 2 * i + 2]) for i, precision in enumerate(PRECISIONS)]


def measure(pattern: str = "") -> list[Row]:
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    rows = []
    for name in filter(re.compile(pattern).search, SUBJECTS):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            rows += rows_of(name, Path(folder))
    return rows


def report(rows: list[Row]) -> str:
    columns: dict[str, Callable[[Figures], str]] = {
        "Latency, ms": lambda f: f"{f.latency * 1e3:.1f}",
        "Resident, MB": lambda f: f"{f.resident / 1e6:.0f}",
        "Size, MB": lambda f: f"{f.size / 1e6:.0f}",
        "Error": lambda f: f"{f.error:.1e}",
        "Seconds to make": lambda f: f"{f.making:.1f}",
    }
    cells = ([row.name, *(f"{show(row.ours)} / {show(row.theirs)}" for show in columns.values())] for row in rows)
    return table(["tsonnx / peer", *columns], cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the models whose name matches this regular expression")
    print(report(measure(parser.parse_args().k)))
