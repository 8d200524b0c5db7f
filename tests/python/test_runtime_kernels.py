"""Eager models on kernels of ONNX Runtime that are less exact than PyTorch's, and models that must not pay for that."""

import onnxruntime
import pytest
import torch
import torchvision
import transformers
from torch import nn
from torch.ao import quantization
from torch.nn.utils import rnn

from support import exported, module, op_types, run

LEVELS = onnxruntime.GraphOptimizationLevel


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * 25.3).floor(),
        lambda x: (x / 0.07 + 0.5).long(),
        lambda x: (x * torch.tensor(25.3)).round(),
        lambda x: (x * 3 + 0.1).float() > 1.7,
        lambda x: (x * x * 90).ceil(),
        lambda x: (x * 1e3 % 7).float(),
    ],
)
def test_halves_are_rounded_before_a_jump(function, dtype):
    def model(x):
        return function(x.to(dtype)).float()

    x = torch.rand(5000) * 4
    torch.testing.assert_close(run(exported(model, x, input_names=["x"]), x=x)[0], model(x), rtol=0, atol=0)


def test_a_half_scaled_without_a_jump_is_one_node():
    assert op_types(exported(lambda x: x * 0.7, torch.rand(3).half())) == ["Mul"]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU, nn.RNN])
def test_a_nan_spoils_the_state_from_its_step_on(layer, bidirectional, packed):
    def forward(self, x, lengths):
        y, state = self.layer(rnn.pack_padded_sequence(x, lengths) if packed else x)
        return rnn.pad_packed_sequence(y)[0] if packed else y, state[0] if layer is nn.LSTM else state

    model = module(forward, layer=layer(2, 3, num_layers=2, bidirectional=bidirectional))
    x, lengths = torch.randn(4, 3, 2), torch.tensor([4, 3, 2])
    proto = exported(model, (x, lengths), input_names=["x", "lengths"])
    x[1, 1, 0] = x[3, 2, 1] = torch.nan  # the second is padding
    torch.testing.assert_close(run(proto, x=x, lengths=lengths), list(model(x, lengths)), equal_nan=True)


def language_model(config):
    model = module(lambda self, ids: self.body(ids).last_hidden_state, body=transformers.AutoModel.from_config(config))
    return model, torch.randint(50, (2, 5))


SMALL = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
IMAGE = torch.randn(1, 3, 64, 64)
COMMON_MODELS = {
    "bert": lambda: language_model(transformers.BertConfig(intermediate_size=64, **SMALL)),
    "gpt2": lambda: language_model(transformers.GPT2Config(use_cache=False, **SMALL)),
    "llama": lambda: language_model(transformers.LlamaConfig(use_cache=False, intermediate_size=64, **SMALL)),
    "resnet": lambda: (torchvision.models.resnet18(), IMAGE),
    "efficientnet": lambda: (torchvision.models.efficientnet_b0(), IMAGE),
    "convnext": lambda: (torchvision.models.convnext_tiny(), IMAGE),
    "swin": lambda: (torchvision.models.swin_t(), IMAGE),
    "vit": lambda: (torchvision.models.VisionTransformer(64, 16, 2, 2, 32, 64), IMAGE),
}


@pytest.mark.parametrize("name", COMMON_MODELS)
def test_common_models_pay_nothing(name):
    model, example = COMMON_MODELS[name]()
    proto = exported(model.eval(), example, input_names=["x"], dynamic_axes={"x": {0: "batch"}})
    producers = {output: node.op_type for node in proto.graph.node for output in node.output}
    assert all(producers[node.input[0]] != "Sub" for node in proto.graph.node if node.op_type == "LayerNormalization")
    assert "Exp" not in op_types(proto)
    assert op_types(proto).count("MaxPool") == (name == "resnet")
    assert "Max" not in op_types(proto)


def classifier(convolution, pool, after=(3, 1, 1)):
    stem = nn.Conv2d(1, 16, *convolution), nn.ReLU(), nn.MaxPool2d(*pool)
    return nn.Sequential(*stem, nn.Conv2d(16, 4, *after), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)).eval()


@pytest.mark.parametrize(
    ("model", "size", "is_guarded"),
    [
        (classifier((7, 2, 3), (3, 2, 1)), 24, False),
        (classifier((3, 1, 1), (3, 2, 1)), 12, False),
        (classifier((3, 1, 1), (2, 2)), 14, False),
        (classifier((7, 2, 3), (3, 2, 1)), 28, True),
        (classifier((3, 1, 1), (2, 2)), 15, True),
        (classifier((5, 1, 0), (2, 2)), 16, True),
        (classifier((11, 4, 2), (3, 2)), 32, True),
        (classifier((3, 1, 1), (2, 2), after=(1, 2)), 16, True),
        (classifier((3, 1, 1), (2, 2))[:4], 16, True),
    ],
)
def test_a_nan_in_any_pixel_survives_pooling(model, size, is_guarded):
    images = torch.randn(size**2, size**2).fill_diagonal_(torch.nan).view(-1, 1, size, size)
    proto = exported(model, torch.zeros_like(images), input_names=["x"])
    assert ("Max" in op_types(proto)) == is_guarded
    for level in (LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL):  # these pick different kernels
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        (actual,) = onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, {"x": images.numpy()})
        torch.testing.assert_close(torch.from_numpy(actual), model(images), equal_nan=True)


def twice(layer):
    return module(lambda self, x: self.layer(self.layer(x)), layer=layer)


def statically(body, x, config):
    model = nn.Sequential(quantization.QuantStub(), body, quantization.DeQuantStub()).eval()
    model.qconfig = config
    model = quantization.prepare(model)
    model(x)
    return quantization.convert(model)


QUANTIZERS = {
    "dynamic": lambda body, _: quantization.quantize_dynamic(body),
    "per_tensor": lambda body, x: statically(body, x, quantization.default_qconfig),
    "per_channel": lambda body, x: statically(body, x, quantization.get_default_qconfig("x86")),
}


@pytest.mark.parametrize("options", [{}, {"optimize": False}, {"opset_version": 13}])
@pytest.mark.parametrize("quantizer", QUANTIZERS)
@pytest.mark.parametrize("width", [8, 160])
def test_quantized_files_load_with_exact_sums(width, quantizer, options):
    x = torch.randn(2, width, 1, width)
    layers = [twice(nn.Linear(width, width)), nn.Linear(width, width), nn.Linear(width, width)]
    model = QUANTIZERS[quantizer](nn.Sequential(*layers, twice(nn.Conv2d(width, width, 1))), x)
    settings = onnxruntime.SessionOptions()
    settings.add_session_config_entry("session.x64quantprecision", "1")
    proto = exported(model, x, input_names=["x"], **options)
    (result,) = onnxruntime.InferenceSession(proto.SerializeToString(), settings).run(None, {"x": x.numpy()})
    expected = model(x)
    torch.testing.assert_close(torch.from_numpy(result), expected, rtol=0, atol=0.1 * expected.abs().max().item())
