"""Gradients that a model takes inside its forward."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import tsonnx
from support import assert_right, exported

X = torch.arange(6.0).view(2, 3)
ROWS = {"dynamic_axes": {"x": {0: "rows"}}}


def gradient_of(function, order=1):
    def forward(x):
        with torch.enable_grad():
            result = function(x := x.detach().requires_grad_())
            for remaining in reversed(range(order)):
                (result,) = torch.autograd.grad(result.sin().sum(), x, create_graph=remaining > 0)
            return result

    return forward


def pair_energies(x):
    return (x[:, None] - x[None] + torch.eye(len(x))[..., None]).norm(dim=-1).neg().exp()


@pytest.mark.parametrize(
    ("function", "order"),
    [
        (pair_energies, 2),
        (lambda x: F.normalize(x, dim=0).T.reshape(-1).cumsum(0), 1),
        (lambda x: F.scaled_dot_product_attention(*[x[None]] * 3, is_causal=True), 1),
        (lambda x: F.batch_norm(x, X[0], X[1]), 2),
    ],
)
def test_a_gradient_holds_on_an_axis_of_one(function, order):
    forward = gradient_of(function, order)
    x = torch.linspace(-1, 2, 15).view(5, 3).cos()
    assert_right(exported(forward, x[:3], **ROWS), forward, x, x[:1])


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.einsum("ni,mi->nm", x, x),
        lambda x: F.cosine_similarity(x, X[1:]),
        lambda x: F.instance_norm(x[:, None]),
    ],
)
def test_a_gradient_whose_steps_differ_on_an_axis_of_one(function, rows):
    forward = gradient_of(function)
    x = torch.linspace(-1, 2, 15).view(5, 3).cos()
    assert_right(exported(forward, x[:rows], **ROWS), forward, x, x[:2], x[:1])


def test_a_gradient_of_attention_with_dynamic_features():
    forward = gradient_of(lambda x: F.scaled_dot_product_attention(*[x[None]] * 3))
    assert_right(exported(forward, torch.rand(2, 3), dynamic_axes={"x": [1]}), forward, torch.rand(2, 5))


@pytest.mark.parametrize("settings", [{"batch_first": True}, {"num_layers": 2, "bidirectional": True, "bias": False}])
def test_a_gradient_through_an_lstm(settings):
    layer = nn.LSTM(1, 4, **settings).eval()

    def outputs_and_cells(x):
        outputs, (_, cells) = layer((x if layer.batch_first else x.T).unsqueeze(2))
        return outputs + cells.sum()

    forward = gradient_of(outputs_and_cells)
    assert_right(exported(forward, torch.randn(2, 3), **ROWS), forward, torch.randn(5, 3), torch.randn(1, 3))


def test_a_gradient_tells_apart_sizes_that_are_equal_in_every_recording():
    forward = gradient_of(lambda x: x.sin().mean() + x[x < 500].mean())
    assert_right(exported(forward, X[0], **ROWS), forward, torch.tensor([1.0, 600, 2, 700, 3]))


def test_a_gradient_through_a_write_to_a_reshaped_tensor_is_refused():
    def clamped(x):
        y = x * 2
        y.reshape(-1).clamp_(max=50)
        return y

    with pytest.raises(tsonnx.ExportError, match="share its memory with a reshaped one"):
        exported(gradient_of(clamped), X, **ROWS)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.prod(),
        lambda x: x.prod(0, keepdim=True),
        lambda x: x.var(),
        lambda x: x.std(1),
        lambda x: torch.std(x, (0,), correction=0),
        lambda x: x.cumprod(0),
    ],
)
def test_a_gradient_of_a_reduction_holds_at_every_size(function):
    forward = gradient_of(function)
    proto = exported(forward, torch.rand(3, 4), dynamic_axes={"x": [0, 1]})
    assert_right(proto, forward, torch.rand(5, 2), torch.rand(1, 3), torch.rand(0, 3), torch.eye(3))


def test_a_gradient_of_a_deviation_holds_at_any_scale():
    forward = torch.func.grad(lambda x: x.std(1).sum())
    proto = exported(lambda x: forward(x), X, **ROWS)
    assert_right(proto, forward, X * 1e19, X * 1e-25)


def test_a_gradient_of_a_broadcast_slice_holds_on_an_empty_axis():
    forward = gradient_of(lambda x: (x * x[:1]).sum() + x[:, :2].sum())
    proto = exported(forward, torch.rand(3, 4), dynamic_axes={"x": [0, 1]})
    assert_right(proto, forward, torch.rand(0, 4), torch.rand(1, 1), torch.rand(5, 3))


def test_a_gradient_of_pdist_is_not_tried_where_pytorch_crashes():
    forward = gradient_of(F.pdist)
    assert_right(exported(forward, torch.rand(4, 3), **ROWS), forward, torch.rand(6, 3), torch.rand(1, 3))


def energy(x, scale=2.0):
    return (x * scale).sin().sum()


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: torch.func.grad(energy)(x),
        lambda x: torch.func.grad(lambda y: energy(y, x))(x),
        lambda x: torch.func.grad_and_value(lambda a, b: (energy(a), b + 1), (0, 1), has_aux=True)(x, x),
        lambda x: torch.func.grad(lambda y: energy(torch.func.grad(energy)(y)))(x),
    ],
)
def test_func_grad(forward):
    assert_right(exported(forward, torch.rand(3, 4), **ROWS), forward, torch.rand(5, 4), torch.rand(1, 4))
