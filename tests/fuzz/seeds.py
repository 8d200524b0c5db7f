"""Writes the fuzzer's first inputs into the current folder: one folder for each parser."""

import io
import zipfile
from pathlib import Path

import torch

INPUTS = [
    "image:float32[batch=1..64=8,3,224,224]",
    "f32 1x3x4",
    "x:1,4",
    "half[-1,?,16*n - 1]",
    "float=0.5",
    'const "text"',
    "tuple(float32[n], ids:long[m], long[n+m], None)",
    "dict(left:list[float32[n,3]], right:optional[bool[]])",
]
AXES = [
    "past + length",
    "16*n - 1",
    "n=1..64\nm=2..",
    "Eq(Mod(Symbol('s0', positive=True), 2), Integer(0))",
    "not 2 <= L['x'].size()[0] // 3 < math.floor(1.5e3 ** -2) and True",
]


class Branching(torch.nn.Module):
    def forward(self, x, parts):
        y = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x[1:],))
        return {"y": y.view(-1).split(1)[0], "rows": parts[0].nonzero().size(0) + x.size(0)}


class Looping(torch.nn.Module):
    def forward(self, x, parts):
        with torch.no_grad():
            x = x.to(torch.float64).add_(parts[0].sum(), alpha=2)
        return torch.while_loop(lambda x: x.sum() < 9, lambda x: (x + 1,), (x,))


def records_of(save, model):
    save(model, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return file.getvalue(), {name: archive.read(name) for name in archive.namelist()}


seeds = {"input": [text.encode() for text in INPUTS], "axes": [text.encode() for text in AXES], "program": []}
for model in Branching(), Looping():
    shapes = ({0: torch.export.Dim.AUTO}, [None])
    program = torch.export.export(model, (torch.ones(5, 2), [torch.ones(2)]), dynamic_shapes=shapes)
    seeds["program"] += [data for name, data in records_of(torch.export.save, program)[1].items() if "models/" in name]
whole, records = records_of(torch.jit.save, torch.jit.script(torch.nn.BatchNorm1d(2)))
seeds["index"] = [whole, *(data for name, data in records.items() if name.endswith("data.pkl"))]

for parser, inputs in seeds.items():
    Path(parser).mkdir(exist_ok=True)
    for number, data in enumerate(inputs):
        Path(parser, f"seed-{number}").write_bytes(data)
