"""The file does what calling a script module does, hooks included."""

from typing import Optional

import onnx
import pytest
import torch
from torch import Tensor, nn

from support import exported, run

X = torch.arange(6.0).view(2, 3) - 2


def doubled(module, inputs: tuple[Tensor], output: Tensor):
    return output * 2


def with_input(module, inputs: tuple[Tensor], output: Tensor):
    return output + inputs[0] + module.bias


def in_place(module, inputs: tuple[Tensor], output: Tensor) -> None:
    output.add_(1)


def if_large(module, inputs: tuple[Tensor], output: Tensor) -> Optional[Tensor]:
    return -output if output.size(0) > 2 else None


def shifted(module, inputs: tuple[Tensor]) -> tuple[Tensor]:
    return (inputs[0] + 1,)


def squared(module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0] ** 2


def checked(module, inputs: tuple[Tensor]) -> None:
    assert inputs[0].dim() == 2


def swapped(module, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return inputs[1], inputs[0]


def hooked(*, traceable=False):
    """PyTorch's tracer cannot call a compiled hook that returns None."""
    model = nn.Linear(3, 3)
    for hook in (shifted, squared) if traceable else (shifted, checked, squared):
        model.register_forward_pre_hook(hook)
    for hook in (doubled, with_input) if traceable else (doubled, with_input, in_place):
        model.register_forward_hook(hook)
    return model


def assert_exports_the_call(model):
    proto = exported(model, X, input_names=["x"], dynamic_axes={"x": [0]}, verify=True)
    for x in X, torch.randn(5, 3):
        torch.testing.assert_close(run(proto, x=x)[0], model(x))


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.jit.script(hooked()),
        lambda: torch.jit.script(nn.Sequential(hooked())),
        lambda: nn.Sequential(torch.jit.script(hooked(traceable=True))),
        lambda: torch.jit.trace(hooked(), X),
    ],
    ids=["root", "child", "in eager code", "traced"],
)
def test_hooks_run_in_order(make):
    assert_exports_the_call(make())


def test_a_hook_that_returns_none_for_some_inputs():
    model = nn.Linear(3, 3)
    model.register_forward_hook(if_large)
    assert_exports_the_call(torch.jit.script(model))


def test_a_pre_hook_on_several_arguments():
    class Difference(nn.Module):
        def forward(self, a, b):
            return a - b

    model = Difference()
    model.register_forward_pre_hook(swapped)
    proto = exported(torch.jit.script(model), (X, X), verify=True)
    torch.testing.assert_close(run(proto, a=X, b=X * 3)[0], X * 2)


def test_an_archive_keeps_its_hooks_and_verify_runs_them(cli):
    model = hooked()
    torch.jit.script(model).save("model.pt")
    assert cli("export", "model.pt", "-i", "x:[n,3]", "--verify").returncode == 0
    torch.testing.assert_close(run(onnx.load("model.onnx"), x=X)[0], model(X))
    onnx.save(exported(model.forward, X), "bare.onnx")
    assert cli("verify", "model.pt", "bare.onnx").returncode == 1


def test_a_method_has_no_hooks():
    model = torch.jit.script(hooked())
    torch.testing.assert_close(run(exported(model.forward, X, verify=True), input=X)[0], model.forward(X))


def test_python_hooks_on_a_traced_module():
    model = torch.jit.trace(nn.Linear(3, 3), X)
    model.register_forward_pre_hook(lambda _, inputs: inputs[0] / 255)
    model.register_forward_hook(doubled)
    assert_exports_the_call(model)


def test_a_global_hook_beside_compiled_ones():
    model = torch.jit.script(hooked(traceable=True))
    with nn.modules.module.register_module_forward_hook(lambda _, __, output: output.sin()):
        assert_exports_the_call(model)
