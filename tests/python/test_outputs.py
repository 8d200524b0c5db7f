import collections
import copy

import onnxruntime
import pytest
import torch
from torch import nn, randn

import tsonnx
from support import assert_right, exported, module, names, op_types, run

X = randn(2, 4)
FRONT_ENDS = {
    "eager": copy.copy,
    "scripted": torch.jit.script,
    "traced": lambda model: torch.jit.trace(model, X),
    "program": lambda model: torch.export.export(model, (X,)),
}


def eigenvalues(self, x):
    return torch.real(torch.linalg.eigvals(x.t() @ x))


def accumulate(self, x):
    return self.total.add_(x) * 2


def three(self, x):
    hidden = self.layer(x).relu()
    return hidden.sum(1), hidden.sin(), hidden.cos()


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_cutting_leaves_out_a_head_that_cannot_be_exported(front_end):
    body = nn.Sequential(nn.Linear(4, 3), nn.Tanh())
    model = nn.Sequential(collections.OrderedDict(body=body, relu=nn.ReLU(inplace=True), head=module(eigenvalues)))
    source = FRONT_ENDS[front_end](model.eval())
    assert_right(exported(source, X, cut_at="body", verify=True), body, randn(2, 4))
    assert_right(exported(source, X, cut_at="body.0", verify=True), body[0], randn(2, 4))
    with pytest.raises(tsonnx.ExportError, match="cannot cut at 'bodi'"):
        exported(source, X, cut_at="bodi")


def test_an_eager_cut_gives_what_the_submodule_returns():
    shared = nn.ReLU()
    model = nn.Sequential(nn.Sequential(nn.Linear(4, 4), shared), nn.Sequential(nn.Linear(4, 4), shared), nn.Tanh())
    assert_right(exported(model, X, cut_at="1"), model[:2], randn(2, 4))
    with pytest.raises(tsonnx.ExportError, match="calls it 2 times"):
        exported(model, X, cut_at="1.1")

    pair = module(lambda self, x: ((first := x.sin()).cos(), first))
    model = module(lambda self, x: self.pair(x)[0].mul_(0), pair=pair)
    assert_right(exported(model, X, cut_at="pair"), pair, randn(2, 4))
    assert not pair._forward_hooks


@pytest.mark.parametrize("front_end", ["eager", "scripted"])
def test_a_cut_keeps_the_state(front_end):
    model = nn.Sequential(module(accumulate, total=nn.Buffer(torch.zeros(2, 4))), nn.Tanh())
    proto = exported(FRONT_ENDS[front_end](model), X, cut_at="0", state=True, verify=True)
    assert names(proto.graph.output) == ["output", "next_state.0.total"]


def test_a_trace_cannot_be_cut_where_it_holds_nothing():
    with pytest.raises(tsonnx.ExportError, match="it returns nothing"):
        exported(torch.jit.trace(nn.Sequential(nn.Linear(4, 4), nn.Identity(), nn.Tanh()), X), X, cut_at="1")


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_chosen_outputs_are_verified_and_the_rest_goes(front_end):
    model = module(three, layer=nn.Linear(4, 3)).eval()
    options = {"output_names": ["sum", "sin", "cos"], "outputs": ["cos", "sum"], "verify": True}
    result = tsonnx.export(FRONT_ENDS[front_end](model), X, **options)
    proto = result.model_proto
    assert names(proto.graph.output) == ["cos", "sum"] and "Sin" not in op_types(proto)
    assert result.max_errors.keys() == {"cos", "sum"}
    torch.testing.assert_close(run(proto, x=X), [model(X)[2], model(X)[0]])


def test_any_value_of_the_file_can_be_an_output():
    model = module(three, layer=nn.Linear(4, 3))
    assert_right(exported(model, X, outputs=["layer/Gemm"]), model.layer, X)
    with pytest.raises(tsonnx.ExportError, match="did you mean 'layer/Gemm'"):
        exported(model, X, outputs=["layer/Gem"])


@pytest.mark.parametrize("compile_it", [lambda f: f, torch.jit.script])
def test_an_empty_result_is_an_empty_sequence(compile_it):
    def nothing(x):
        return ()

    with pytest.warns(tsonnx.ExportWarning, match="result is empty"):
        proto = exported(compile_it(nothing), randn(2))
    assert onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"x": randn(2).numpy()}) == [[]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [lambda x: None, lambda x: (object(),), lambda x: x.unbind(0)])
def test_a_result_that_only_seems_empty_is_refused(model):
    with pytest.raises(tsonnx.ExportError):
        exported(model, randn(0, 2), dynamic_axes={"x": [0]})
