"""The budgets in docs/limits.md hold a small archive that asks for too much to little memory and processor time."""

import resource
from pathlib import Path

import pytest
import torch

import tsonnx
from support import exported


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))


def export(cli, source):
    model = torch.jit.script(type("Empty", (torch.nn.Module,), {})())
    model.define(source)
    model.save("model.pt")
    return cli("export", "model.pt", "-i", "[n]", preexec_fn=capped)


def forward(*lines):
    return "def forward(self, x):\n" + "".join(f"    {line}\n" for line in lines)


def calls(depth, body):
    """Each method calls the one before it."""
    methods = [f"def f{i + 1}(self, x):\n    return {body.format(f=f'self.f{i}')}\n" for i in range(depth)]
    return "".join(["def f0(self, x):\n    return x\n", *methods, forward(f"return self.f{depth}(x)")])


REFUSED = {
    "steps": (calls(40, "{f}({f}(x))"), "more than 10000000 steps"),
    "depth": (calls(600, "{f}(x)"), "more than 512 deep"),
    "views": (forward("x = x.clone()", *["x = x[1:].add_(1)"] * 300, "return x"), "more than 64 views"),
    "memory": (calls(40, "{f}({f}(x.sin().cos()).sin().cos())"), "out of memory"),
}
SMALL = {
    "loop": forward("for _ in range(1000000000):", "    x = x.sin()", "return x"),
    "nest": forward(*(f"{' ' * i}for _ in range(60):" for i in range(6)), "      x = x.sin()", "return x"),
    "deep nest": forward(*(f"{' ' * i}for _ in range(8):" for i in range(10)), f"{' ' * 10}x = x.sin()", "return x"),
    "ranks": forward("y = x.sum()", *(f"y = y + (x + {i}).squeeze().sum(-1).sum()" for i in range(40)), "return y"),
    "ragged": forward(f"return torch.cat([{', '.join(f'x[x > {i}]' for i in range(1000))}])"),
    "pieces": forward(
        "y = x[:, None].repeat([1, 500])", "p = y.split(1, 1)", *(f"p[{i}].add_(1)" for i in range(500)), "return y"
    ),
    "folding": forward("return x + torch.ones([100000, 100000]).cumsum(0).sum()"),
    "dims": forward("for _ in range(60):", "    x = x.repeat([x.size(0) // 3 + 1])[1::2]", "return x"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_beyond_a_limit_the_export_is_refused(cli, name):
    source, message = REFUSED[name]
    result = export(cli, source)
    assert result.returncode == 1 and message in result.stderr, result.stderr


@pytest.mark.parametrize("name", SMALL)
def test_beyond_a_budget_the_work_is_left_to_the_runtime(cli, name):
    result = export(cli, SMALL[name])
    assert result.returncode == 0, result.stderr
    assert Path("model.onnx").stat().st_size < 1 << 20


def test_arguments_that_hold_themselves_are_refused():
    endless = [torch.ones(1)]
    endless.append(endless)
    with pytest.raises(tsonnx.ExportError, match="more than 64 deep"):
        exported(lambda items: items[0], (endless,))
