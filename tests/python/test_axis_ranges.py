"""Axes with ranges, and axes that follow others, for eager and scripted models and on the command line."""

import dataclasses

import onnx
import pytest
import torch
import torch.nn.functional as F
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from torch.export import AdditionalInputs, Dim, ShapesCollection

import tsonnx
from support import all_op_types, assert_right, axes, exported, module, op_types, run

X = torch.randn(4, 6)


def cut_if_long(x: torch.Tensor):
    return x[:, :512] * 3 if x.size(1) > 512 else x[:, :600] * 2


def pad_to_blocks(x: torch.Tensor):
    if x.size(0) % 4 != 0:
        x = F.pad(x, (0, 0, 0, 4 - x.size(0) % 4))
    return x.view(x.size(0) // 4, 4, 6).sum(1) / x.size(0)


def joined(a: torch.Tensor, b: torch.Tensor, whole: torch.Tensor):
    return torch.cat([a, b]).sum() / whole.size(0) + whole


both_kinds = pytest.mark.parametrize("kind", [lambda f: f, torch.jit.script], ids=["eager", "script"])


@both_kinds
def test_a_range_decides_a_branch_and_drops_a_clamp(kind):
    assert op_types(exported(kind(cut_if_long), X, dynamic_shapes=({1: Dim("n", max=512)},))) == ["Mul"]


@both_kinds
def test_a_multiple_of_a_name_that_no_axis_has(kind):
    proto = exported(kind(pad_to_blocks), X, dynamic_shapes={"x": {0: 4 * Dim("blocks")}}, verify=True)
    assert "If" not in all_op_types(proto.graph) and axes(proto.graph.input[0]) == ["4*blocks", 6]
    assert_right(proto, pad_to_blocks, X, torch.randn(12, 6))


@both_kinds
def test_a_sum_keeps_its_label_and_the_file_fails_where_it_does_not_hold(kind):
    args = torch.randn(2), torch.randn(3), torch.randn(5)
    names = {"a": {0: "past"}, "b": {0: "length"}, "whole": {0: "length + past"}}
    proto = exported(kind(joined), args, dynamic_axes=names, verify=True)
    assert axes(proto.graph.input[2]) == ["length + past"]
    assert_right(proto, joined, (torch.randn(0), torch.randn(7), torch.randn(7)))
    with pytest.raises(InvalidArgument, match="must fit their formulas"):
        run(proto, a=args[0], b=args[1], whole=torch.randn(9))


@pytest.mark.parametrize("label", ["past + other", "past + length + 1", "past-length", "2*2", "a*b"])
def test_a_name_that_is_no_true_formula_is_a_label(label):
    args = torch.randn(2), torch.randn(3), torch.randn(5)
    proto = exported(joined, args, dynamic_axes={"a": {0: "past"}, "b": {0: "length"}, "whole": {0: label}})
    assert axes(proto.graph.input[2]) == [label]
    assert_right(proto, joined, (args[0], args[1], torch.randn(9)))


@dataclasses.dataclass
class Pair:
    left: torch.Tensor
    right: torch.Tensor


N = Dim("n", min=1)
A, B = torch.randn(3, 2), torch.randn(7, 2)


def collection():
    shapes = ShapesCollection()
    shapes[A], shapes[B] = {0: N}, (2 * N + 1, None)
    return shapes


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ({"a": {0: N}, "b": {0: 2 * N + 1}}, ["n", "2*n + 1"]),
        ([(N, Dim.STATIC), [2 * N + 1, 2]], ["n", "2*n + 1"]),
        (collection(), ["n", "2*n + 1"]),
        (({-2: "rows"}, None), ["rows", 7]),
        ({"a": None, "b": {0: Dim.DYNAMIC(min=2), 1: None}}, [3, "b_axis_0"]),
        (({0: Dim.AUTO}, {}), ["a_axis_0", 7]),
    ],
)
def test_the_forms_of_dynamic_shapes(shapes, expected):
    proto = exported(lambda a, b: torch.cat([a, b]), (A, B), dynamic_shapes=shapes, dynamo=True, verify=True)
    assert [axes(entry)[0] for entry in proto.graph.input] == expected


def test_dynamic_shapes_nest_as_the_arguments_do():
    def forward(items, pair, *, named):
        return items[0].sum() + items[2].sum() + pair.left.sum() + pair.right.sum() + named["k"].sum() * items[1]

    shapes = {"items": [{0: N}, None, None], "pair": [None, {0: "m"}], "named": {"k": {0: N}}}
    proto = exported(forward, ([A, 2.0, B], Pair(A, B)), kwargs={"named": {"k": A}}, dynamic_shapes=shapes)
    assert [axes(entry)[:1] for entry in proto.graph.input] == [["n"], [], [7], [3], ["m"], ["n"]]


def test_additional_inputs():
    others = AdditionalInputs()
    others.add((B,))
    proto = exported(module(lambda self, x: x * 2), (A,), dynamic_shapes=others)
    assert axes(proto.graph.input[0]) == ["x_axis_0", 2]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (({0: Dim("n", min=5)},), r"has size 4, which is outside its range 5\.\."),
        (({0: 3 * Dim("n")},), "does not fit that formula"),
        (({0: 5},), "has size 5, but the example has 4"),
        (({2: N},), "whose rank is 2"),
        (([N],), "has 1 axes"),
        ({"y": {0: N}}, "names 'y'"),
        (({0: N}, None), "has 2 entries"),
    ],
)
def test_dynamic_shapes_that_do_not_fit_are_refused(shapes, message):
    with pytest.raises(tsonnx.ExportError, match=message):
        exported(lambda x: x * 2, (X,), dynamic_shapes=shapes)


def test_on_the_command_line(cli):
    torch.jit.script(joined).save("m.pt")
    specs = ["-i", "float32[n=2..9=4]", "-i", "float32[m=..3]", "-i", "float32[n + m]"]
    done = cli("export", "m.pt", *specs, "--verify")
    assert done.returncode == 0 and "n=9" in done.stdout and "rejects" not in done.stdout + done.stderr
    assert axes(onnx.load("m.onnx").graph.input[2]) == ["n + m"]
    assert cli("verify", "m.pt", "m.onnx").returncode == 0
    assert "no axis of an input" in cli("export", "m.pt", *specs[:4], "-i", "float32[n+k]").stderr
