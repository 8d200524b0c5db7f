"""Models and checks that cases are built from."""

import torch
import torch.nn.functional as F
import torchvision
from torch import nn, randn

from case import Case, leaves


def module(forward, **members) -> nn.Module:
    """A module in eval mode with this forward method and these attributes."""
    model = type("Model", (nn.Module,), {"forward": forward})()
    for name, member in members.items():
        setattr(model, name, member)
    return model.eval()


def scripted(forward, **members) -> torch.jit.ScriptModule:
    return torch.jit.script(module(forward, **members))


def varying(model, *inputs, **settings) -> Case:
    """A case whose dynamic axes are exactly those that differ in size between the inputs."""
    inputs = [args if isinstance(args, tuple) else (args,) for args in inputs]
    shapes = {f"x{i}": [a.shape for a in same] for i, same in enumerate(zip(*map(leaves, inputs)))}
    axes = {n: {d: f"{n}_{d}" for d, sizes in enumerate(zip(*s)) if len(set(sizes)) > 1} for n, s in shapes.items()}
    return Case(model, inputs, {"input_names": list(axes), "dynamic_axes": axes}, **settings)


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
