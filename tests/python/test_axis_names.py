import onnx
import pytest
import torch
import torch.nn.functional as F
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from torch import nn

from support import axes, exported, module, op_types, run, script

SHARED = {name: {0: "batch", 1: "length"} for name in "abc"}


def returning(expression, arguments="a, b"):
    return script(f"return {expression}", arguments)


def with_shared_axes(model, count=2, **options):
    names = list("abc"[:count])
    dynamic_axes = {name: SHARED[name] for name in names}
    return exported(
        model, tuple(torch.ones(2, 5) for _ in names), input_names=names, dynamic_axes=dynamic_axes, **options
    )


@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize(
    "body",
    [
        "a.sum(1) / a.size(1) - b.sum(1) / b.size(1)",
        "a.sum() + b.sum() * (a.size(1) - b.size(1))",
        "a.sum() * b.numel() / a.numel()",
        "a * 2 if a.size(1) == b.size(1) else a + b.sum()",
        "a.expand_as(b) + b.sum()",
        "(a + b).mean(1)",
    ],
)
def test_axes_with_one_name_that_differ_fail_by_that_name(body, opset):
    model = returning(body)
    proto = with_shared_axes(model, opset_version=opset)
    onnx.checker.check_model(proto, full_check=True)
    for size in (0, 3):
        a, b = torch.rand(size, 4), torch.rand(size, 4)
        torch.testing.assert_close(run(proto, a=a, b=b)[0], model(a, b), equal_nan=True)
    with pytest.raises((Fail, InvalidArgument), match="one name must be equal: batch, length"):
        run(proto, a=torch.ones(2, 1), b=torch.ones(2, 10))


def test_every_axis_with_the_name_is_checked():
    proto = with_shared_axes(returning("a.sum() + b.sum() + c.sum() * c.size(0)", "a, b, c"), count=3)
    with pytest.raises((Fail, InvalidArgument), match="must be equal"):
        run(proto, a=torch.ones(2, 3), b=torch.ones(2, 3), c=torch.ones(3, 2))
    square = exported(returning("a.sum(0) / a.size(1)", "a"), torch.ones(3, 3), dynamic_axes={"a": {0: "n", 1: "n"}})
    with pytest.raises((Fail, InvalidArgument), match="must be equal: n"):
        run(square, a=torch.ones(2, 3))


def test_a_file_with_no_tensor_output_is_checked():
    proto = with_shared_axes(returning("list((a.sum(0) / b.size(0)).unbind())"))
    with pytest.raises((Fail, InvalidArgument), match="must be equal"):
        run(proto, a=torch.ones(2, 3), b=torch.ones(3, 3))


def test_a_branch_that_a_trace_took_for_equal_sizes_is_checked():
    proto = with_shared_axes(lambda a, b: a.sin() if a.size(1) == b.size(1) else b.cos())
    with pytest.raises((Fail, InvalidArgument), match="must be equal"):
        run(proto, a=torch.ones(2, 3), b=torch.ones(2, 4))


@pytest.mark.parametrize(
    ("body", "operators"),
    [("a + b", ["Add"]), ("torch.cat([a, b])", ["Concat"]), ("a.sin(), b.cos()", ["Sin", "Cos"])],
)
def test_a_graph_that_does_not_rely_on_the_names_has_no_check(body, operators):
    assert op_types(with_shared_axes(returning(body))) == operators


def test_an_output_axis_keeps_its_name_only_if_that_is_true():
    def forward(self, x):
        y = F.pixel_shuffle(self.up(x + (x * 2 - 1).tanh()), 2)
        return y, (y.clamp(0, 1) * 255).round()

    model = module(forward, up=nn.Conv2d(3, 12, 3, 1, 1))
    names = {name: {0: "batch", 2: "height", 3: "width"} for name in "xyz"}
    proto = exported(model, torch.rand(1, 3, 4, 4), output_names=["y", "z"], dynamic_axes=names)
    assert axes(proto.graph.output[0]) == ["batch", 3, "2*height", "2*width"]
    x = torch.rand(2, 3, 9, 5)
    torch.testing.assert_close(run(proto, x=x)[0], model(x)[0])


def test_outputs_share_a_new_name_only_if_their_sizes_are_equal():
    def forward(x):
        keep = x > 0
        return x[keep], (x * 2)[keep], x[x < 0], x.repeat(2), x[x > 1]

    names = {"x": {0: "n"}, "e": {0: "n"}, "d": {0: "twice"}} | {name: {0: "found"} for name in "abc"}
    proto = exported(forward, torch.randn(4), output_names=list("abcde"), dynamic_axes=names)
    assert [axes(output) for output in proto.graph.output] == [["found"], ["found"], [0], ["twice"], [0]]
