"""What the cases of tracing.py, modern.py and wanted.py share."""

import os
import runpy
import tempfile

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn, rand, randn

from case import Case
from reported import module, varying


def using(case, **options):
    """The same case with further keywords for the exporter. A file must have the opset that was asked for."""
    case.options.update(options)
    if "opset_version" in options:
        case.check = at_opset(options["opset_version"], case.check)
    return case


def at_opset(version, further):
    def check(model):
        written = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        assert written == version, f"opset {written}, asked for {version}"
        if further:
            further(model)

    return check


def has_node(kind, domain=""):
    def check(model):
        assert any((n.op_type, n.domain) == (kind, domain) for n in model.graph.node), f"no {domain}::{kind} node"

    return check


def near_identity(batch, n):
    return torch.eye(n) + 0.1 * randn(batch, n, n)


def boxes_of(*leading):
    corner = rand(*leading, 2) * 10
    return torch.cat([corner, corner + 3 + rand(*leading, 2) * 6], -1)


def deformable():
    def forward(self, x):
        offset, mask = self.guide(x).split([18, 9], 1)
        return self.conv(x, offset * 3, mask.sigmoid())

    return module(
        forward, guide=nn.Conv2d(4, 27, 3, padding=1), conv=torchvision.ops.DeformConv2d(4, 6, 3, padding=1, groups=2)
    )


def volume_sampler():
    def forward(self, volume, grid):
        return F.grid_sample(volume, grid, align_corners=False), F.grid_sample(
            volume, grid, padding_mode="border", align_corners=True
        )

    return varying(
        module(forward), (randn(2, 2, 3, 4, 5), randn(2, 2, 3, 4, 3)), (randn(1, 2, 5, 3, 4), randn(1, 4, 2, 3, 3))
    )


def refusable(model, *inputs, **settings) -> Case:
    return varying(model, *inputs, may_refuse=True, **settings)


def three(*shape):
    return [randn(shape) for _ in range(3)]


def doubled(module, inputs: tuple[Tensor], output: Tensor):
    return output * 2


def rescaled(module, inputs: tuple[Tensor]) -> tuple[Tensor]:
    return (inputs[0] / 255,)


def installed(source):
    """The globals of this source, run from a folder named site-packages as if pip had put it there."""
    folder = os.path.join(tempfile.mkdtemp(), "site-packages")
    os.mkdir(folder)
    path = os.path.join(folder, "vendor.py")
    with open(path, "w") as file:
        file.write(source)
    return runpy.run_path(path)


def tiny_gpt2():
    """A causal LM whose cache is two plain inputs and outputs."""
    import transformers

    def forward(self, ids, mask, keys, values):
        cache = transformers.DynamicCache(config=self.lm.config)
        cache.update(keys, values, 0)
        out = self.lm(input_ids=ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        return out.logits, cache.layers[0].keys, cache.layers[0].values

    config = transformers.GPT2Config(vocab_size=50, n_embd=16, n_layer=1, n_head=2, initializer_range=0.5)
    return module(forward, lm=transformers.GPT2LMHeadModel(config))


def step(batch, length, past, padding=0):
    mask = torch.ones(batch, past + length, dtype=torch.long)
    mask[0, :padding] = 0
    return torch.randint(50, (batch, length)), mask, randn(batch, 2, past, 8), randn(batch, 2, past, 8)


def cache_axes(total="total"):
    past = {0: "batch", 2: "past"}
    axes = {"ids": {0: "batch", 1: "length"}, "mask": {0: "batch", 1: total}, "keys": past, "values": past}
    return {"input_names": list(axes), "dynamic_axes": axes}
