"""Parts of TorchScript that only Python can make: classes, interfaces, shared buffers, traced functions."""

import enum
from typing import Any, NamedTuple, Optional

import pytest
import torch
from torch import nn

import tsonnx
from support import exported, module, run

X = torch.arange(6.0).view(2, 3) - 2
ROWS = {"input_names": ["x"], "dynamic_axes": {"x": [0, 1]}}


def assert_agrees(model):
    proto = exported(model, (X,), **ROWS)
    for x in (X, -X, torch.randn(4, 5)):
        torch.testing.assert_close(run(proto, x=x), [model(x.clone())])


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(context, y):
        context.mark_dirty(y)
        return y.mul_(y.sigmoid())


class WithNone(torch.autograd.Function):
    @staticmethod
    def forward(context, y):
        return None, y * 2


def test_an_autograd_function_writes_once():
    assert_agrees(module(lambda self, x: Swish.apply(x * 2) + 1))


def test_an_autograd_function_may_return_none():
    assert_agrees(module(lambda self, x: WithNone.apply(x)[1]))


def test_a_write_reaches_a_buffer_that_is_only_read_later():
    def forward(self, x):
        self.whole.fill_(x.sum())
        return self.part + 1

    whole = torch.zeros(4)
    with pytest.raises(tsonnx.ExportError, match="may or may not"):
        exported(torch.jit.script(module(forward, whole=nn.Buffer(whole), part=nn.Buffer(whole[:2]))), (X,))


class Point(NamedTuple):
    x: int
    y: int


def kind_of(value: Any) -> int:
    return 1 if torch.jit.isinstance(value, list[int]) else 2 if isinstance(value, Point) else 3


def test_isinstance_goes_by_the_declared_type():
    def function(x):
        maybe: list[Optional[int]] = [1, 2]
        return x + kind_of(maybe) + 10 * kind_of([1]) + 100 * kind_of(Point(1, 2)) + 1000 * kind_of((1, 2))

    assert_agrees(torch.jit.script(function))


class Mode(enum.Enum):
    ADD = 1
    SCALE = 2


@torch.jit.script
class Total:
    def __init__(self, start: torch.Tensor):
        self.value = start

    def update(self, mode: Mode, row: torch.Tensor):
        self.value = self.value + row if mode == Mode.ADD else self.value * mode.value


def test_an_object_is_carried_through_a_loop():
    def function(x):
        total = Total(x[0])
        with torch.no_grad():
            for row in x:
                total.update(Mode.ADD, torch.jit.wait(torch.jit.fork(torch.abs, row)))
                if bool(row.sum() > 0):
                    total.update(Mode.SCALE, row)
        return total.value

    assert_agrees(torch.jit.script(function))


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        pass


def test_a_call_through_an_interface_finds_the_module():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Tanh(), nn.Sigmoid()])

        def forward(self, x):
            for i in range(2):
                layer: Layer = self.layers[1 - i]
                x = layer.forward(x)
            return x

    assert_agrees(torch.jit.script(Model()))


@pytest.mark.parametrize("strided", [torch.as_strided, torch.as_strided_copy])
def test_strides_baked_into_a_trace_get_a_warning(strided):
    traced = torch.jit.trace(lambda x: strided(x, (x.size(0), 1), (x.stride(0), x.size(1) // 2)), X)
    with pytest.warns(tsonnx.ExportWarning, match="strides as constants"):
        exported(traced, (X,), **ROWS)
