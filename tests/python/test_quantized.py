"""Quantized modules, whose weights reach the exporter packed by one of PyTorch's engines."""

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.ao.nn.quantized as nnq
from torch import Tensor, nn
from torch.ao import quantization

import tsonnx

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

STEP = 0.05


@pytest.fixture(params=torch.backends.quantized.supported_engines)
def engine(request: pytest.FixtureRequest) -> Iterator[str]:
    before = torch.backends.quantized.engine
    torch.backends.quantized.engine = request.param
    torch.manual_seed(0)
    yield request.param
    torch.backends.quantized.engine = before


def assert_matches(model: nn.Module, inputs: list[Tensor], path: Path, atol: float) -> None:
    """Exports from the first input, with every axis dynamic on which the inputs differ, and runs them all."""
    axes = [axis for axis in range(inputs[0].dim()) if len({x.size(axis) for x in inputs}) > 1]
    tsonnx.export(model.eval(), (inputs[0],), path, input_names=["x"], dynamic_axes={"x": axes})
    session = onnxruntime.InferenceSession(path)
    for x in inputs:
        expected = model(x)
        first = expected[0] if isinstance(expected, tuple) else expected
        np.testing.assert_allclose(session.run(None, {"x": x.numpy()})[0], first.detach(), rtol=0, atol=atol)


def fused_ops(path: Path) -> list[str]:
    """The operators that ONNX Runtime runs, after its own rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.with_suffix(".fused.onnx"))
    onnxruntime.InferenceSession(path, options)
    return [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]


LAYERS: dict[str, tuple[int, Callable[[], nn.Module]]] = {
    "linear": (0, lambda: nnq.Linear(4, 6)),
    "conv1d": (1, lambda: nnq.Conv1d(4, 6, 3, stride=2, padding=1)),
    "conv2d": (2, lambda: nnq.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2)),
    "conv3d": (3, lambda: nnq.Conv3d(4, 6, 2, padding=1)),
    "transposed1d_output_padding": (1, lambda: nnq.ConvTranspose1d(4, 6, 3, stride=2, padding=1, output_padding=1)),
    "transposed2d_output_padding": (2, lambda: nnq.ConvTranspose2d(4, 6, 3, stride=2, output_padding=(1, 0), groups=2)),
    "transposed3d_output_padding": (3, lambda: nnq.ConvTranspose3d(4, 6, 2, stride=2, output_padding=1)),
    "transposed2d": (2, lambda: nnq.ConvTranspose2d(4, 4, 3, stride=2, padding=1)),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_layer_is_unpacked_from_every_engine(engine: str, kind: str, tmp_path: Path) -> None:
    spatial, build = LAYERS[kind]
    if engine == "qnnpack" and spatial == 3:
        pytest.skip("PyTorch cannot unpack QNNPACK's 3-d convolutions")
    if engine == "onednn" and "output_padding" in kind:
        pytest.skip("oneDNN has no output padding")
    layer = build()
    weight = torch.rand(layer.weight().shape) - 0.5
    if "transposed" in kind:
        weight = torch.quantize_per_tensor(weight, 0.01, 0, torch.qint8)
    else:
        weight = torch.quantize_per_channel(
            weight, torch.linspace(0.01, 0.02, 6), torch.zeros(6).long(), 0, torch.qint8
        )
    layer.set_weight_bias(weight, torch.randn_like(layer.bias()))
    layer.scale, layer.zero_point = STEP, 120
    model = nn.Sequential(nnq.Quantize(STEP, 64, torch.quint8), layer, nnq.DeQuantize())
    inputs = [torch.randn(batch, 4, *[side] * spatial) for batch, side in ((1, 4), (2, 7))]

    assert_matches(model, inputs, tmp_path / "model.onnx", atol=STEP * 1.01)
    weights = [t for t in onnx.load(tmp_path / "model.onnx").graph.initializer if len(t.dims) == spatial + 2]
    assert [t.data_type for t in weights] == [onnx.TensorProto.INT8]


@pytest.mark.parametrize("engine", {"onednn"} & set(torch.backends.quantized.supported_engines), indirect=True)
def test_warns_where_pytorch_misreads_the_weight(engine: str, tmp_path: Path) -> None:
    model = nn.Sequential(nnq.Quantize(STEP, 64, torch.quint8), nnq.ConvTranspose2d(2, 3, 1))
    with pytest.warns(Warning, match="misreads the weight"):
        tsonnx.export(model, (torch.randn(1, 2, 3, 3),), tmp_path / "model.onnx")


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.quantize, self.dequantize = quantization.QuantStub(), quantization.DeQuantStub()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.MaxPool2d(2))
        self.branch, self.join = nn.Conv2d(8, 8, 3, padding=1), nnq.FloatFunctional()
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(self.quantize(x))
        y: Tensor = self.dequantize(self.head(self.join.add_relu(x, self.branch(x))))
        return y


@pytest.mark.parametrize("scripted", [False, True])
def test_onnx_runtime_fuses_a_network_into_integer_kernels(engine: str, scripted: bool, tmp_path: Path) -> None:
    model = quantization.fuse_modules(Residual().eval(), ["stem.0", "stem.1"])
    model.qconfig = quantization.get_default_qconfig(engine)
    model.qconfig = model.qconfig._replace(activation=quantization.MinMaxObserver.with_args(reduce_range=True))
    inputs = [torch.randn(2, 3, 12, 12), torch.randn(1, 3, 9, 16)]
    quantization.prepare(model, inplace=True)(inputs[0])
    quantization.convert(model, inplace=True)
    path = tmp_path / "model.onnx"

    assert_matches(torch.jit.script(model) if scripted else model, inputs, path, atol=3.01 * model.head[2].scale)
    assert "stem.0.weight" in {t.name for t in onnx.load(path).graph.initializer}
    assert [op for op in fused_ops(path) if op not in ("Flatten", "Reshape", "Squeeze")] == [
        "QuantizeLinear",
        "QLinearConv",
        "MaxPool",
        "QLinearConv",
        "QLinearAdd",
        "QLinearGlobalAveragePool",
        "QGemm",
        "DequantizeLinear",
    ]


@pytest.mark.parametrize("kind", [nn.Linear, nn.LSTM, nn.GRU])
def test_dynamic_quantization_runs_in_integer_kernels(engine: str, kind: type[nn.Module], tmp_path: Path) -> None:
    model = quantization.quantize_dynamic(nn.Sequential(kind(4, 6)))
    assert_matches(model, [torch.randn(3, 2, 4), torch.randn(5, 1, 4)], tmp_path / "model.onnx", atol=1e-4)
    assert "MatMulIntegerToFloat" in fused_ops(tmp_path / "model.onnx")


@pytest.mark.parametrize("kind", [nn.Linear, nn.LSTM])
def test_float16_weights(kind: type[nn.Module], tmp_path: Path) -> None:
    model = quantization.quantize_dynamic(nn.Sequential(kind(4, 6)), dtype=torch.float16)
    assert_matches(model, [torch.randn(3, 2, 4), torch.randn(5, 1, 4)], tmp_path / "model.onnx", atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "qconfig"),
    [
        (nn.Embedding, quantization.float_qparams_weight_only_qconfig),
        (nn.EmbeddingBag, quantization.float_qparams_weight_only_qconfig),
        (nn.EmbeddingBag, quantization.float_qparams_weight_only_qconfig_4bit),
    ],
)
def test_embedding_table(kind: type[nn.Module], qconfig: quantization.QConfig, tmp_path: Path) -> None:
    model = quantization.quantize_dynamic(nn.Sequential(kind(9, 4)), {kind: qconfig})
    assert_matches(model, [torch.randint(9, (2, 3)), torch.randint(9, (1, 5))], tmp_path / "model.onnx", atol=1e-5)


def test_decomposed_operators(tmp_path: Path) -> None:
    importlib.import_module("torch.ao.quantization.fx._decomposed")
    ops = torch.ops.quantized_decomposed
    scales, zero_points = torch.tensor([0.013, 0.027, 0.031]), torch.tensor([0, 3, -2])

    class RoundTrips(nn.Module):
        def forward(self, x: Tensor) -> Tensor:
            per_tensor = (0.011, 5, 0, 127, torch.uint8)
            per_channel = (scales, zero_points, 1, -128, 127, torch.int8)
            a: Tensor = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *per_tensor), *per_tensor)
            b: Tensor = ops.dequantize_per_channel(ops.quantize_per_channel(x, *per_channel), *per_channel)
            return a + b

    torch.manual_seed(0)
    assert_matches(RoundTrips(), [torch.randn(2, 3), torch.randn(5, 3)], tmp_path / "model.onnx", atol=1e-6)
