import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto
from torch import nn, randn

import tsonnx
from support import assert_right, exported, module, op_types, run

BATCH = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}
LOSSES = [
    ({"precision": "float16"}, 0.52, 0.003),
    ({"quantize": "int8"}, 0.31, 0.02),
    ({"quantize": "int4"}, 0.2, 0.15),
    ({"quantize": "int8", "target": "standard"}, 0.3, 0.02),
    ({"quantize": "int8", "target": "standard", "opset_version": 13}, 0.3, 0.02),
    ({"quantize": "int4", "target": "standard"}, 0.2, 0.15),
    ({"quantize": "int4", "without": ["MatMulNBits"]}, 0.2, 0.15),
    ({"quantize": "int4", "precision": "float16"}, 0.2, 0.15),
]


def loss(proto, model, x):
    want = model(x).detach()
    (got,) = run(proto, x=x)
    assert got.dtype == want.dtype
    return ((got - want).double().std() / want.double().std()).item()


def weights(proto):
    return {tensor.name: tensor for tensor in proto.graph.initializer}


class Tied(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.table, self.columns = nn.Embedding(500, width), nn.Parameter(randn(width, width) / 16)

    def forward(self, ids):
        return nn.functional.linear(self.table(ids) @ self.columns, self.table.weight)


@pytest.mark.parametrize(("options", "size", "error"), LOSSES)
@pytest.mark.parametrize("width", [256, 250])
def test_products_shrink(options, size, error, width):
    model = nn.Sequential(nn.Linear(width, 512), nn.GELU(), nn.LayerNorm(512), nn.Linear(512, 300)).eval()
    for x in (randn(5, width), randn(5, 3, width)):
        plain, small = exported(model, x[:2], **BATCH), exported(model, x[:2], **BATCH, **options)
        assert small.ByteSize() < size * plain.ByteSize()
        assert loss(small, model, x) < error
        assert run(small, x=x[:0])[0].shape == (0, *x.shape[1:-1], 300)


@pytest.mark.parametrize(("options", "size", "error"), LOSSES)
@pytest.mark.parametrize("width", [256, 250])
def test_tied_weights_stay_tied(options, size, error, width):
    model, ids = Tied(width), torch.randint(500, (3, 7))
    small = exported(model, ids, **BATCH, **options)
    assert small.ByteSize() < size * 4 * (500 + width) * width
    assert loss(small, model, ids) < 1.3 * error


@pytest.mark.parametrize(("options", "size", "error"), LOSSES[:3])
def test_convolutions_shrink_with_their_norms_folded(options, size, error):
    model = nn.Sequential(nn.Conv2d(32, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.ConvTranspose2d(64, 32, 3)).eval()
    model[1].running_var.uniform_(0.1, 3)
    x = randn(2, 32, 6, 6)
    small = exported(model, x, **BATCH, **options)
    assert small.ByteSize() < max(size, 0.3) * exported(model, x).ByteSize()
    assert loss(small, model, x) < min(error, 0.02)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_weights_are_quantized_as_their_float32_twins(dtype):
    model = nn.Linear(64, 64, bias=False).to(dtype)
    narrow = weights(exported(model, randn(2, 64).to(dtype), quantize="int8"))
    assert narrow == weights(exported(model.float(), randn(2, 64), quantize="int8"))


def test_halving_rounds_as_pytorch_does():
    model = nn.Linear(1024, 64, bias=False)
    model.weight.data = randn(64, 1024) * 2.0 ** torch.randint(-28, 13, (64, 1024))
    model.weight.data[0, :4] = torch.tensor([2049.0, 2051.0, 2.0**-25, -0.0])
    stored = onnx.numpy_helper.to_array(weights(exported(model, randn(2, 1024), precision="float16"))["weight"])
    assert np.array_equal(stored.view(np.int16), model.weight.detach().half().view(torch.int16))


@pytest.mark.parametrize(
    ("options", "value"),
    [({"precision": "float16"}, 1e5), ({"precision": "float16"}, 1e-7), ({"quantize": "int8"}, float("-inf"))],
)
def test_a_weight_that_does_not_fit_stays_float32(options, value):
    model = nn.Linear(64, 64, bias=False)
    model.weight.data.fill_(value)
    assert [w.data_type for w in exported(model, randn(2, 64), **options).graph.initializer] == [TensorProto.FLOAT]


def test_what_needs_the_range_stays_float32():
    def forward(self, x):
        h = self.layer(x)[:, None]
        mask = torch.full((5, 5), -1e9).triu(1)
        return nn.functional.scaled_dot_product_attention(h, h, h, mask) * h.pow(2).mean(-1, True).rsqrt()

    model, x = module(forward, layer=nn.Linear(64, 64)), randn(2, 5, 64) * 1000
    proto = onnx.shape_inference.infer_shapes(exported(model, x, precision="float16", **BATCH))
    halves = {v.name for v in proto.graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT16}
    in_halves = [node.op_type for node in proto.graph.node if node.output[0] in halves]
    assert in_halves.count("MatMul") == 1 and not {"Softmax", "Pow", "ReduceMean"} & set(in_halves)


@pytest.mark.parametrize("highest", [8, 128])
@pytest.mark.parametrize("blocks", [1, 4])
def test_stored_codes_are_multiplied_exactly(highest, blocks):
    def forward(self, x):
        return nn.functional.linear(x, (self.codes.view(48, blocks, -1).float() * self.scales).view(48, 128))

    codes = torch.randint(-highest, highest, (48, 128), dtype=torch.int8)
    model = module(forward, codes=nn.Buffer(codes), scales=nn.Buffer(torch.rand(48, blocks, 1) / 1000))
    proto = exported(model, randn(2, 3, 128), **BATCH)
    assert "MatMulNBits" in op_types(proto) and proto.ByteSize() < 1.8 * codes.numel()
    assert_right(proto, model, randn(5, 3, 128))
    assert op_types(exported(model, randn(2, 3, 128), quantize="int8")) == ["MatMulNBits"]


def test_stored_codes_keep_a_rounding_that_shows():
    def forward(self, x):
        return nn.functional.linear(x, (self.codes.float() * self.scales).half().float())

    codes = torch.randint(-128, 128, (48, 128), dtype=torch.int8)
    model = module(forward, codes=nn.Buffer(codes), scales=nn.Buffer(torch.rand(48, 1) / 1000))
    assert_right(exported(model, randn(2, 128)), model, randn(2, 128))


def test_a_table_that_is_no_embedding_stays_exact():
    model = module(lambda self, rows: self.table[rows], table=nn.Buffer(torch.arange(2000.0).view(50, 40)))
    assert_right(exported(model, torch.tensor([1, 2]), quantize="int8"), model, torch.tensor([37, 0]))


def test_verify_reports_the_cost_and_still_finds_a_fault(tmp_path):
    model, x = nn.Linear(128, 128), randn(4, 128)
    result = tsonnx.export(model, x, tmp_path / "m.onnx", quantize="int4", verify=True)
    assert "smaller weights cost" in str(result) and 1e-3 < result.max_errors["output"] < 1
    assert tsonnx.verify(model, tmp_path / "m.onnx").agrees
    assert not tsonnx.verify(nn.Linear(128, 128), tmp_path / "m.onnx").agrees


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "fp16"}, "did you mean 'float16'"),
        ({"quantize": "uint8"}, "did you mean 'int8'"),
        ({"quantize": "int8", "export_params": False}, "cannot go together"),
        ({"precision": "float16", "keep_initializers_as_inputs": True}, "cannot go together"),
        ({"quantize": "int4", "target": "standard", "opset_version": 17}, "needs opset 21"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tsonnx.ExportError, match=message):
        tsonnx.export(nn.Linear(64, 64), randn(2, 64), **options)
