"""Arithmetic on recorded sizes gives what Python's gives, where float32 would round to the other side."""

import math

import pytest
import torch
import torch.nn.functional as F

from support import exported, names, run

SIZES = (7, 10, 41, 49, 50, 90, 100)


def ramp(size):
    return torch.arange(1.0, size + 1)


def scaled_in_steps(x):
    n = x.size(0)
    n *= 0.7
    n -= 3
    return x[: int(n)]


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x[: int(x.size(0) * 0.7)],
        lambda x: x[: math.ceil(0.3 * x.size(0))],
        lambda x: x[: int(1 - -x.size(0) * 0.7)],
        lambda x: x if x.size(0) * 0.3 <= 30 else -x,
        lambda x: x if x.size(0) * 0.1 == x.size(0) / 10 else -x,
        lambda x: F.interpolate(x[None, None], scale_factor=10 / x.size(0)),
        scaled_in_steps,
    ],
)
@pytest.mark.parametrize("size", SIZES)
def test_what_python_reads_of_a_static_size(forward, size):
    x = ramp(size)
    torch.testing.assert_close(run(exported(forward, x), x=x)[0], forward(x))


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x * (torch.arange(x.size(0)) < x.size(0) * 0.3),
        lambda x: x * (x.size(0) // 0.1),
        lambda x: x * (49 / x.size(0) // 1),
        lambda x: x * (x.size(0) * 0.7 % 1 < 0.5),
        lambda x: x * 2 ** -x.size(0),
        lambda x: x * x.size(0) ** -2,
        lambda x: x * x.size(0) ** True,
        lambda x: x * (-1) ** ((x > 8).nonzero().size(0) - 1),
        lambda x: x * ((x.size(0) > 8) + (x.size(0) > 45) - (x.size(0) > 60)),
    ],
)
@pytest.mark.parametrize("example", [49, 90, 100])
def test_what_the_file_computes_from_a_dynamic_size(forward, example):
    proto = exported(forward, ramp(example), dynamic_axes={"x": [0]})
    for x in map(ramp, SIZES):
        torch.testing.assert_close(run(proto, x=x)[0], forward(x), atol=0, rtol=1e-6)


def test_rounding_does_not_make_a_number_a_constant():
    proto = exported(lambda x, k: x * (torch.arange(100) < k * 0.3), (ramp(100), 100))
    assert names(proto.graph.input) == ["x", "k"]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x * (torch.div(x.size(0), 10) * 10).long(),
        lambda x: x * (torch.div(2 * x.size(0), 2, rounding_mode="floor") * 0.7).long(),
        lambda x: x * torch.mul(x.size(0), 0.7).long(),
        lambda x: F.interpolate(x[None, None], scale_factor=0.7, recompute_scale_factor=True),
        lambda x: F.interpolate(x[None, None], scale_factor=[1.3], mode="linear", recompute_scale_factor=True),
        lambda x: F.interpolate(x[None, None], scale_factor=1.15, mode="area"),
        lambda x: F.interpolate(x[None, None], scale_factor=29 / x.size(0), recompute_scale_factor=True),
    ],
)
def test_pytorch_s_functions_of_a_size_round_as_when_they_are_not_recorded(forward, dynamic):
    for size in SIZES:
        x = ramp(size)
        proto = exported(forward, ramp(16) if dynamic else x, dynamic_axes={"x": [0]} if dynamic else None)
        torch.testing.assert_close(run(proto, x=x)[0], forward(x))
