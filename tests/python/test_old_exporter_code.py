"""Code that was written for torch.onnx: its calls of export, and its symbolics."""

import onnx
import pytest
import torch
import torchvision
from torch import Tensor, nn, randn
from torch.onnx import symbolic_helper

import tsonnx
from support import assert_right, exported, module, op_types


@pytest.fixture
def register():
    registered = []

    def add(op, symbolic):
        torch.onnx.register_custom_op_symbolic(op, symbolic, 11)
        registered.append(op)

    yield add
    for op in registered:
        torch.onnx.unregister_custom_op_symbolic(op, 11)


@torch.library.custom_op("old_exporter::scaled_mean", mutates_args=())
def scaled_mean(x: Tensor, factor: float) -> Tensor:
    return x.mean(-1, keepdim=True) * factor


def test_a_registered_symbolic_may_ask_the_helpers_and_use_old_attributes(register):
    @symbolic_helper.parse_args("v", "f")
    def symbolic(g, x, factor):
        assert symbolic_helper._get_tensor_sizes(x) == [None, 3] and x.type().scalarType() == "Float"
        return g.op("Mul", g.op("ReduceMean", x, axes_i=[symbolic_helper._get_tensor_rank(x) - 1]), factor)

    register("old_exporter::scaled_mean", symbolic)
    model = module(lambda self, x: scaled_mean(x, 0.3))
    assert_right(exported(model, randn(2, 3), dynamic_axes={"x": [0]}), model, randn(5, 3))


def test_the_helpers_know_a_values_dtype_and_whether_it_is_constant(register):
    @symbolic_helper.parse_args("v", "t")
    def symbolic(g, x, exponent):
        assert symbolic_helper._is_value(x) and symbolic_helper._is_fp(x) and not symbolic_helper._is_constant(x)
        assert torch.onnx.JitScalarType.from_value(x).dtype() == torch.float64 and exponent.tolist() == [2]
        return g.op("Mul", x, x)

    register("aten::pow", symbolic)
    two = torch.tensor([2])
    with pytest.warns(tsonnx.ExportWarning):
        assert op_types(exported(lambda x: x**two, randn(3).double())) == ["Mul"]
    with pytest.raises(tsonnx.ExportError, match="onnx::Constant"):
        exported(lambda x: x**x, randn(3).double())


def through(kernel, symbolic):
    members = {"forward": staticmethod(lambda _, x: kernel(x)), "symbolic": staticmethod(symbolic)}
    function = type("Function", (torch.autograd.Function,), members)
    return lambda x: function.apply(x)


BOXES, GRID = torch.tensor([[1.0, 1, 3, 4]]), torch.linspace(-1, 1, 12).view(1, 2, 3, 2)


@pytest.mark.parametrize(
    ("opset", "kernel", "symbolic"),
    [
        (11, lambda x: x.flatten(1).softmax(1).view_as(x), lambda g, x: g.op("Softmax", x)),
        (12, torch.neg, lambda g, x: g.op("Neg" if g.opset == 12 else "Abs", x)),
        (11, lambda x: x[:, 2:] * 1, lambda g, x: g.op("Split", x, axis_i=1, outputs=2)[1]),
        (11, lambda x: x[None] * 1, lambda g, x: symbolic_helper._unsqueeze_helper(g, x, [0])),
        (13, lambda x: x.softmax(1), lambda g, x: g.op("Softmax", x, axis_i=1)),
        (
            13,
            lambda x: torchvision.ops.roi_align(x, [BOXES], 1, sampling_ratio=2),
            lambda g, x: g.op("RoiAlign", x, BOXES, torch.tensor([0]), sampling_ratio_i=2),
        ),
        (
            16,
            lambda x: nn.functional.grid_sample(x, GRID, align_corners=False),
            lambda g, x: g.op("GridSample", x, GRID, mode_s="bilinear"),
        ),
        (
            17,
            lambda x: torch.view_as_real(torch.fft.fft(x[..., 0], dim=1)),
            lambda g, x: g.op("DFT", g.op("Slice", x, [0], [1], [3])),
        ),
    ],
)
def test_a_node_means_what_the_files_opset_says(opset, kernel, symbolic):
    x = randn(1, 4, 6, 6)
    assert_right(exported(through(kernel, symbolic), x, opset_version=opset), kernel, x)


def test_a_registered_symbolic_does_too(register):
    register("aten::tanh", lambda g, x: g.op("LogSoftmax", x, axis_i=1))
    with pytest.warns(tsonnx.ExportWarning):
        proto = exported(torch.tanh, x := randn(2, 3, 4), opset_version=12)
    assert_right(proto, lambda x: x.flatten(1).log_softmax(1).view_as(x), x)


def test_replacing_a_builtin_warns_and_the_exports_own_symbolic_wins(register):
    register("aten::relu", lambda g, x: g.op("Max", x, 0))
    with pytest.warns(tsonnx.ExportWarning, match="registered with torch.onnx"):
        assert op_types(exported(nn.ReLU(), randn(3))) == ["Max"]
    own = {"aten::relu": lambda g, x: g.op("Clip", x, 0)}
    result = tsonnx.export(nn.ReLU(), randn(3), custom_symbolics=own, optimize=False)
    assert op_types(result.model_proto) == ["Clip"] and not result.warnings
    assert not tsonnx.export(nn.Tanh(), randn(3)).warnings


def test_redirect_reaches_every_name_and_ends(tmp_path, monkeypatch):
    original = torch.onnx.export
    monkeypatch.setattr(onnx, "borrowed", original, raising=False)
    with pytest.raises(KeyError), tsonnx.redirect(opset_version=13):
        onnx.borrowed(nn.ReLU(), (randn(3),), tmp_path / "m.onnx", opset_version=17, dynamo=False)
        raise KeyError
    proto = onnx.load(tmp_path / "m.onnx")
    assert (proto.producer_name, proto.opset_import[0].version) == ("tsonnx", 13)
    assert torch.onnx.export is original and onnx.borrowed is original


def test_redirect_serves_timm(tmp_path):
    timm = pytest.importorskip("timm")
    from timm.utils.onnx import onnx_export

    model = timm.create_model("test_resnet", exportable=True).eval()
    with tsonnx.redirect():
        onnx_export(model, str(tmp_path / "m.onnx"), input_size=(3, 32, 32), batch_size=2)
    assert_right(onnx.load(tmp_path / "m.onnx"), model, randn(3, 3, 32, 32))


def test_a_registered_symbolic_may_unpack_a_list(register):
    @symbolic_helper.parse_args("v", "i")
    def symbolic(g, tensors, dim):
        return g.op("Concat", *symbolic_helper._unpack_list(tensors), axis_i=dim)

    register("aten::cat", symbolic)
    model = module(lambda self, x: torch.cat([x, -x], 1))
    with pytest.warns(tsonnx.ExportWarning, match="registered with torch.onnx"):
        assert_right(exported(model, randn(2, 3), dynamic_axes={"x": [0]}), model, randn(5, 3))
