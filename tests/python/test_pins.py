"""Where Python takes a plain value, the file does the same with all values as with those tested, or is refused."""

import math

import numpy as np
import onnx
import pytest
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import tsonnx
from support import assert_right, exported, module, run

X = torch.arange(6.0).view(2, 3)
LIMIT = 300


def export(model, **options):
    result = tsonnx.export(model, X, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "n"}}, **options)
    return result, onnx.load("model.onnx")


def checks(x):
    torch._assert(x.dim() == 2, f"expected rows, not {x.shape}")
    assert float(x.max()) < 1e6 and int(x.size(0)) < 5000
    print(x, x.mean().item(), file=open("log.txt", "a"))  # noqa: SIM115
    return x + 1


@pytest.mark.parametrize(
    "forward",
    [
        checks,
        lambda x: x * int(x.size(0)),
        lambda x: x / float(x.size(0)) / math.sqrt(x.size(0)),
        lambda x: x.new_ones(2 * int(x.size(0)) + 1),
        lambda x: x[: int(x.size(0) * 0.7)],
        lambda x: x[: int(x.size(0)) // 2],
        lambda x: x / np.prod(x.shape) / x.shape.numel(),
        lambda x: x * float(x.max()),
        lambda x: x * torch.quantize_per_tensor_dynamic(x, torch.quint8, False).q_scale(),
        lambda x: torch.arange(int((x > 2).sum())),
    ],
)
def test_a_value_that_changes_nothing_or_fits_an_expression_is_an_assumption(forward):
    result, proto = export(forward)
    assert not result.warnings and any("as with those tested" in a.reason for a in result.assumptions)
    assert_right(proto, forward, X, *(torch.rand(n, 3) * 5 for n in (1, 7, 90)))


REFUSED = [
    (lambda x: sum(x[i] for i in range(x.size(0))), r"dynamic size with range\(\)"),
    (lambda x: sum(row for row in x), "number of pieces"),
    (lambda x: x * len(x.split(1000)), "number of pieces"),
    (lambda x: torch.from_numpy(x.numpy() * 2), r"with numpy\(\)"),
    (lambda x: x * {37: 5.0}.get(x.size(0), 1.0), r"hash\(\)"),
    (lambda x: x * (x.size(0) in {30, 40}), r"hash\(\)"),
    (lambda x: x * len(set(x.shape)), r"hash\(\)"),
    (lambda x: x * len(str(x.size(0))), r"str\(\)"),
    (lambda x: x * min(int(x.size(0)), LIMIT), r"int\(\)"),
    (lambda x: x if int(x.size(0)) < 100_000 else -x, r"int\(\)"),
    (lambda x: x if float(x.max()) < 100 else x / 255, r"float\(\)"),
    (lambda x: -x if 70 < float(x.max()) < 71 else x, r"float\(\)"),
    (lambda x: x[: min(int(x.size(0)), 2048)], r"int\(\)"),
    (lambda x: x[: int(int(x.size(0)) * 0.501)], r"int\(\)"),
    (lambda x: x / max(int((x > 0).sum()), 1), r"int\(\)"),
    (lambda x: x * ([1.0] * 20 + [2.0] * 10)[x.argmin().item()], "an index"),
    (lambda x: x * math.log(x.size(0)), r"float\(\)"),
]


@pytest.mark.parametrize(("forward", "message"), REFUSED)
def test_any_other_is_refused_at_its_line(forward, message):
    with pytest.raises(tsonnx.ExportError, match=message) as caught:
        export(forward)
    assert caught.value.diagnostics[0].line == forward.__code__.co_firstlineno


@pytest.mark.parametrize(("forward", "message"), REFUSED)
def test_with_allow_baked_the_file_fails_where_the_value_differs(forward, message):
    with pytest.warns(tsonnx.ExportWarning, match=message):
        proto = export(forward, allow_baked=True)[1]
    assert_right(proto, forward, X)
    with pytest.raises((Fail, InvalidArgument)):
        run(proto, x=torch.rand(1001, 3))


def test_a_limit_in_an_attribute_is_tested():
    model = module(lambda self, x: x if int(x.size(0)) != self.special else -x, special=123)
    with pytest.raises(tsonnx.ExportError, match="differs at n=123"):
        export(model)


@pytest.mark.parametrize("cut", [lambda x: x.split(1), lambda x: x.unbind(), lambda x: x.chunk(2)])
def test_pieces_that_are_outputs_keep_their_number(cut):
    with pytest.warns(tsonnx.ExportWarning, match="number of pieces"):
        proto = export(cut)[1]
    assert_right(proto, cut, X + 1)
    with pytest.raises((Fail, InvalidArgument)):
        run(proto, x=X[:1])


def test_a_range_that_decides_the_value_leaves_no_pin():
    forward = lambda x: torch.cat([piece.sin() for piece in x.split(100)])  # noqa: E731
    result = tsonnx.export(forward, X, "model.onnx", dynamic_shapes=({0: torch.export.Dim("n", max=100)},))
    assert not result.assumptions
    assert_right(onnx.load("model.onnx"), forward, torch.rand(100, 3))


@pytest.mark.parametrize("choose", [lambda scores: scores.argmax(-1), lambda scores: scores.topk(2)[1].flatten()])
def test_tokens_are_split_by_the_counts_of_a_router(choose):
    def route(x):
        experts = choose(x)
        pieces = experts.argsort(stable=True).split(experts.bincount(minlength=4).tolist())
        return torch.cat([piece * (i + 1) for i, piece in enumerate(pieces)])

    proto = exported(route, torch.randn(9, 4), dynamic_axes={"x": [0]})
    assert_right(proto, route, torch.randn(20, 4), torch.randn(1, 4))
