"""Targets and `without`. The suites in tests/conformance run whole programs in each target's runtime."""

import io

import openvino
import pytest
import torch
from torch import nn, randn

import tsonnx
from support import all_op_types, assert_right, exported, op_types

BATCH = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}
EDGES = torch.tensor([[-30.0, -1.5, -1e-3, 0.0], [1e-3, 0.5, 2.0, 30.0]])


def in_openvino(model, *inputs, **options):
    tsonnx.export(model, inputs[0], file := io.BytesIO(), target="openvino", **options)
    core = openvino.Core()
    compiled = core.compile_model(core.read_model(file.getvalue()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return [torch.tensor(compiled([x.numpy()])[0]) for x in inputs]


@pytest.mark.parametrize(
    ("op", "model"),
    [
        ("Abs", torch.abs),
        ("BatchNormalization", nn.BatchNorm1d(4).eval()),
        ("Ceil", torch.ceil),
        ("Clip", lambda x: x.clamp(-1, 1)),
        ("Elu", nn.ELU(0.5)),
        ("Erf", torch.erf),
        ("Gelu", nn.GELU()),
        ("Gemm", nn.Linear(4, 3)),
        ("HardSigmoid", nn.Hardsigmoid()),
        ("LayerNormalization", nn.LayerNorm(4)),
        ("LeakyRelu", nn.LeakyReLU(0.2)),
        ("LogSoftmax", nn.LogSoftmax(1)),
        ("Max", lambda x: torch.maximum(x, x.sin())),
        ("PRelu", nn.PReLU(4)),
        ("ReduceMean", lambda x: x.sin().mean(1)),
        ("Relu", torch.relu),
        ("Selu", torch.selu),
        ("Sigmoid", torch.sigmoid),
        ("Softmax", nn.Softmax(1)),
        ("Tanh", torch.tanh),
    ],
)
def test_an_operator_that_a_toolchain_lacks_is_written_with_others(op, model):
    assert op in op_types(exported(model, EDGES, **BATCH))
    proto = exported(model, EDGES, without=[op], **BATCH)
    assert op not in all_op_types(proto.graph)
    assert_right(proto, model, EDGES, randn(5, 4), randn(0, 4))


def test_what_replaces_an_operator_keeps_signs_and_infinities():
    def model(x):
        return x.sqrt(), 1 / x.abs(), 1 / x.ceil()

    x = torch.tensor([-float("inf"), -0.5, -0.0, 0.0, float("inf")])
    assert_right(exported(model, x, without=["Sqrt", "Abs", "Ceil"]), model, x)


def test_an_operator_that_nothing_can_replace_is_refused_with_its_line():
    with pytest.raises(tsonnx.ExportError, match="'onnxruntime without Conv' has no Conv") as error:
        exported(nn.Sequential(nn.Conv1d(2, 2, 1)), randn(1, 2, 3), without=["Conv"])
    assert error.value.diagnostics[0].module_path == "0" and error.value.diagnostics[0].line > 0


def test_the_standard_target_has_no_workarounds_for_onnx_runtime():
    assert len(op_types(exported(nn.LayerNorm(4), EDGES))) > 1
    assert op_types(exported(nn.LayerNorm(4), EDGES, target="standard")) == ["LayerNormalization"]


@pytest.mark.parametrize(
    "model",
    [
        torch.relu,
        lambda x: x.amax(1),
        lambda x: x.clamp(-1, 1),
        lambda x: x.bool().float(),
        lambda x: x[:, :3].gather(1, torch.tensor([[2, 0]])),
        lambda x: x[:, :1].expand(-1, x.size(0)),
        lambda x: torch.view_as_real(torch.fft.rfft(x.nan_to_num(0, 1, -1), dim=1)),
        lambda x: torch.combinations(x[0, :1]),
        lambda x: torch.cat([x[0], torch.zeros(1, 1, dtype=torch.bool).nonzero().view(-1)]),
    ],
)
def test_openvino_gives_pytorchs_results(model):
    unusual = torch.tensor([[float("nan"), 1, -2, 0], [float("inf"), 1, 0, 3], [-float("inf")] * 4])
    inputs = [EDGES, unusual, randn(1, 4)]
    torch.testing.assert_close(in_openvino(model, *inputs, **BATCH), list(map(model, inputs)), equal_nan=True)


@pytest.mark.parametrize("layer", [nn.ReLU(), nn.ReLU6(), nn.Hardsigmoid(), nn.LeakyReLU(0.0), nn.MaxPool2d(2)])
def test_openvino_keeps_a_nan_between_convolutions(layer):
    model, x = nn.Sequential(nn.Conv2d(2, 8, 1), layer, nn.Conv2d(8, 2, 1)).eval(), randn(2, 2, 4, 4)
    spoiled = x.clone()
    spoiled[0, 0, 2, 2] = torch.nan
    torch.testing.assert_close(in_openvino(model, x, spoiled, **BATCH), [model(x), model(spoiled)], equal_nan=True)


@pytest.mark.parametrize("is_causal", [False, True])
def test_openvino_attends_to_no_keys(is_causal):
    def model(x):
        return nn.functional.scaled_dot_product_attention(query, x, x, is_causal=is_causal)

    query, inputs = randn(2, 4, 3, 8), [randn(2, 4, 5, 8), randn(2, 4, 0, 8)]
    torch.testing.assert_close(in_openvino(model, *inputs, dynamic_axes={"x": [2]}), list(map(model, inputs)))


@pytest.mark.parametrize("options", [{"precision": "float16"}, {"quantize": "int8"}, {"quantize": "int4"}])
@pytest.mark.parametrize("width", [128, 100, 67])
def test_openvino_runs_smaller_files(options, width):
    model, x = nn.Linear(width, 64), randn(3, width)
    (result,) = in_openvino(model, x, **options)
    assert (result - model(x)).std() < 0.15 * model(x).std()


@pytest.mark.parametrize(
    ("model", "x", "reason"),
    [
        (lambda x: x * 3, torch.arange(4), "int64 in 32 bits"),
        (lambda x: x // 3, torch.arange(4).int(), "integers in float32"),
        (torch.max, torch.arange(4).int(), "integers in float32"),
        (lambda x: x.double().square().mean().float(), randn(4), "float64 in float32"),
        (torch.sin, randn(4).double(), "float64 in float32"),
        (lambda x: x.sort(stable=True)[1], randn(4), "no stable sort"),
    ],
)
def test_what_openvino_would_get_wrong_is_refused(model, x, reason):
    with pytest.raises(tsonnx.ExportError, match=f"the target 'openvino' .*{reason}"):
        exported(model, x, target="openvino")


def test_the_command_line_answers_for_a_target(cli):
    torch.jit.script(nn.Conv1d(2, 2, 1)).save("model.pt")
    assert "has no Conv" not in cli("inspect", "model.pt", "-i", "1x2x3").stdout
    assert "has no Conv" in cli("inspect", "model.pt", "-i", "1x2x3", "--without", "Conv").stdout
    assert "SequenceAt" in cli("ops", "--target", "openvino").stdout
