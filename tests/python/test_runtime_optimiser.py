"""Graphs that a default ONNX Runtime session would fuse or seed wrongly. The C++ harness runs without its optimiser."""

import pytest
import torch
from torch.nn import functional as F

import tsonnx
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
        lambda x: F.max_pool1d(F.pad(x, (1, 1)) + 0, 2),
        lambda x: F.max_pool1d(F.pad(x.mT, (0, 0, 1, 1)).mT, 2),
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


def scaled(x, weight=WEIGHT):
    return x / (x.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt() * weight


@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: scaled(x.mean(-1, keepdim=True) - x) + WEIGHT,
        lambda x: scaled(x[0] - x[0].mean(-1)) + WEIGHT,
        lambda x: scaled(x[..., :1]),
        lambda x: scaled(x[..., :1] - x[..., :1].mean(-1, keepdim=True), WEIGHT[:1]) + WEIGHT,
        lambda x: WEIGHT + F.layer_norm(x[0, 0], [4]),
        lambda x: (scaled(x - x.mean(-1, keepdim=True), 1).double() * WEIGHT.double() + WEIGHT.double()).float(),
    ],
)
def test_a_norm_with_other_centring_or_parameters(function, opset):
    assert_matches(function, cube(), opset)


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.bool, torch.float64, torch.float16])
def test_a_cast_before_a_layer_norm(dtype):
    assert_matches(lambda x: F.layer_norm(x.float(), [4], WEIGHT, WEIGHT), (cube().relu() * 3).to(dtype), 13)


def test_true_norms_stay_as_the_runtime_fuses_them():
    def norms(x):
        return F.layer_norm(x, [4], WEIGHT, WEIGHT), F.layer_norm(x, [4, 4]), scaled(x)

    assert not {"Concat", "Sum"} & set(op_types(exported(norms, (cube(),), opset_version=13)))


@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[0].t() @ WEIGHT,
        lambda x: x.mT @ x[0, 0],
        lambda x: (x[0].t() + x[1].t()) @ WEIGHT,
        lambda x: torch.addmv(WEIGHT, x[0].t(), x[1, 0]),
        lambda x: F.linear(x.transpose(1, 2), WEIGHT),
        lambda x: WEIGHT @ x.mT,
    ],
)
def test_a_transposed_matrix_and_a_vector(function, opset):
    assert_matches(function, cube(), opset)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[torch.arange(x.size(0) - 1, -1, -1)],
        lambda x: x.index_select(0, torch.arange(x.size(0) - 1, -1, -1)),
        lambda x: x[torch.arange(-1, x.size(0) - 1)],
        lambda x: x[torch.arange(-x.size(0), 0)],
        lambda x: x[torch.arange(1, x.size(0), 2)],
    ],
)
def test_a_range_of_indices(function):
    proto = exported(function, (cube(),), input_names=["x"], dynamic_axes={"x": [0]})
    for x in (cube(), cube()[:1]):
        torch.testing.assert_close(run(proto, x=x)[0], function(x))


@pytest.mark.parametrize(
    "function", [lambda x, one: one / x * x.sin(), lambda x, one: x * torch.sigmoid(x * (2 * one))]
)
def test_a_number_that_adds_axes(function):
    one = torch.ones(1, 1)
    assert_matches(lambda x: function(x, one), WEIGHT)


def test_the_guessed_rank_of_an_output_misleads_no_other_node():
    @torch.jit.script
    def squeeze(x):
        squeezed = x.squeeze(1)
        return squeezed, torch.tensor(squeezed.dim())

    with pytest.warns(tsonnx.ExportWarning, match="rank of output"):
        proto = exported(squeeze, (cube(),), input_names=["x"], dynamic_axes={"x": [1]})
    for x in (cube(), cube()[:, :1]):
        torch.testing.assert_close(run(proto, x=x), squeeze(x))


@pytest.mark.parametrize("move", [torch.t, lambda y: y.view(2, 4, 2), lambda y: y.t().reshape(2, 4, 2)])
def test_a_batch_norm_of_a_moved_product(move):
    matrix = cube()[1]
    assert_matches(lambda x: F.batch_norm(move(x @ matrix), WEIGHT, WEIGHT, WEIGHT, WEIGHT), cube()[0])


@pytest.mark.parametrize("opset", [13, 20])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize(("there", "back"), [((0, 3, 1, 2), (0, 2, 3, 1)), ((0, 2, 3, 1), (0, 3, 1, 2))])
def test_resizing_between_transposes(there, back, mode, opset):
    def resize(x):
        return F.interpolate(x.permute(there) / 3, size=(3, 7), mode=mode).permute(back)

    assert_matches(resize, cube()[None], opset)
    proto = exported(resize, (cube()[None],), input_names=["x"], dynamic_axes={"x": [0, 1]}, opset_version=opset)
    x = cube().view(2, 2, 4, 4)
    torch.testing.assert_close(run(proto, x=x)[0], resize(x))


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


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.transpose(0, 1) @ x.permute(1, 2, 0),
        lambda x: (x.permute(1, 2, 0) * 2) @ x.transpose(0, 1),
        lambda x: F.instance_norm(x.permute(1, 2, 0)),
    ],
)
def test_an_empty_axis_that_would_crash_the_runtime(function):
    proto = exported(function, (cube(),), input_names=["x"], dynamic_axes={"x": {0: "n"}})
    for x in cube()[:0], cube()[:3]:
        torch.testing.assert_close(run(proto, x=x)[0], function(x), atol=1e-4, rtol=1e-4)


def test_an_instance_norm_after_a_convolution_needs_no_guard():
    model = torch.nn.Sequential(torch.nn.Conv1d(4, 4, 3), torch.nn.ReLU(), torch.nn.InstanceNorm1d(4)).eval()
    proto = exported(model, (cube(),), input_names=["x"], dynamic_axes={"x": {0: "n", 2: "length"}})
    assert "Reshape" not in op_types(proto)
