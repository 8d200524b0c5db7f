"""Graphs that a default ONNX Runtime session would fuse or seed wrongly. The C++ harness runs without its optimiser."""

import pytest
import torch
from torch.nn import functional as F

from support import exported, op_types, run

WEIGHT = torch.tensor([0.5, 1.0, 2.0, 3.0])


def assert_matches(function, x, opset=20, **tolerances):
    proto = exported(function, (x,), input_names=["x"], opset_version=opset)
    torch.testing.assert_close(run(proto, x=x)[0], function(x), **tolerances)


def cube():
    return torch.randn(4, 4, 4, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.max_pool1d(F.pad(x, (1, 1)), 2),
        lambda x: F.max_pool2d(F.pad(x[None], (0, 1, 0, 1)), 2, 1),
        lambda x: F.max_pool1d(F.pad(x.half(), (1, 1)).float(), 2),
        lambda x: F.avg_pool1d(F.pad(x, (2, 2)), 3, 1, 1),
    ],
)
def test_zero_padding_before_pooling(function, opset):
    assert_matches(function, cube().round() - 5, opset)


def test_harmless_padding_is_not_copied():
    def pool(x):
        return F.max_pool1d(F.pad(x, (0, 1), value=-torch.inf), 2), F.avg_pool1d(F.pad(x, (0, 1)), 2)

    assert "Concat" not in op_types(exported(pool, (cube(),)))


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(("power", "keepdim", "epsilon"), [(4, True, 1e-5), (2, False, 1e-5), (2, True, WEIGHT)])
def test_what_only_resembles_a_norm(power, keepdim, epsilon, centred):
    def normalize(x):
        x = x - x.mean(-1, keepdim) if centred else x
        return x / (x.pow(power).mean(-1, keepdim) + epsilon).sqrt() * WEIGHT + WEIGHT

    assert_matches(normalize, cube())


def test_an_integer_reciprocal():
    def scale(x):
        return torch.div(torch.tensor(1), x, rounding_mode="trunc") * (x + 7)

    assert_matches(scale, torch.tensor([-3, -1, 1, 2]))


@pytest.mark.parametrize("function", [lambda x: (x @ x) * 0.1, lambda x: (x / 3) @ x])
def test_a_float64_factor_beside_a_product(function):
    assert_matches(function, cube().double(), rtol=1e-13, atol=1e-13)


def test_subgraphs_draw_different_numbers():
    @torch.jit.script
    def draw(x):
        first, second = torch.zeros(20), torch.zeros(20)
        for _ in range(x.size(0)):
            first = first + torch.randn(20)
        for _ in range(x.size(0)):
            second = second + torch.randn(20)
        return first, second

    first, second = run(exported(draw, (cube(),), input_names=["x"], dynamic_axes={"x": [0]}), x=cube())
    assert (first != second).all()
