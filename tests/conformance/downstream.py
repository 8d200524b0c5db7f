"""What users do to a file next: ONNX Runtime's shape inference, transformer optimizer and quantizer, and opset 23."""

import collections
import functools
import tempfile

import numpy as np
import onnx
from onnxruntime.quantization import quant_pre_process, quantize_dynamic
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference
from onnxruntime.transformers import optimizer

import models
from case import leaves
from runtimes import in_onnxruntime


def _count(model):
    return collections.Counter(node.op_type for node in model.graph.node)


def _then(name, tool, **options):
    """The case of that name in models.py, whose file then goes through the tool."""
    case = getattr(models, f"case_{name}")()
    case.options.update(options)

    def check(model):
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, f"{folder}/in.onnx")
            try:
                tool(case, model, f"{folder}/in.onnx", f"{folder}/out.onnx")
            except Exception as error:
                raise AssertionError(f"{type(error).__name__}: {error}") from None

    case.check = check
    return case


def infers_shapes(case, model, path, out):
    SymbolicShapeInference.infer_shapes(model, auto_merge=True)


def fuses(kind):
    def tool(case, model, path, out):
        optimizer.optimize_model(path, kind, num_heads=4, hidden_size=32).save_model_to_file(out)
        fused = _count(onnx.load(out))["SkipLayerNormalization"]
        assert fused >= 4, f"{fused} SkipLayerNormalization nodes"
        runs = [dict(zip(case.options["input_names"], leaves(args))) for args in case.inputs]
        for before, after in zip(*(leaves(in_onnxruntime(file, runs)) for file in (path, out))):
            np.testing.assert_allclose(after, before, rtol=case.rtol, atol=case.atol)

    return tool


def quantizes(case, model, path, out):
    quant_pre_process(path, out, auto_merge=True)
    quantize_dynamic(out, out)
    graph = onnx.load(out).graph
    weights = {tensor.name for tensor in graph.initializer}
    weights |= {node.output[0] for node in graph.node if node.op_type == "Transpose" and node.input[0] in weights}
    left = [node.name for node in graph.node if node.op_type in ("MatMul", "Gemm") and node.input[1] in weights]
    assert not left, f"still in float: {left}"


def holds(**wanted):
    def tool(case, model, path, out):
        found = {kind: _count(model)[kind] for kind in wanted}
        assert found == wanted, f"{found}, not {wanted}"

    return tool


def has_no_float64(case, model, path, out):
    values = onnx.shape_inference.infer_shapes(model).graph.value_info
    wide = sum(value.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE for value in values)
    assert not wide, f"{wide} float64 values in a float32 model"


def cases():
    def case(*arguments, **options):
        return functools.partial(_then, *arguments, **options)

    for name in [
        "resnet18",
        "mobilenet_v3",
        "convnext",
        "vit",
        "unet",
        "bert",
        "gpt2",
        "llama_kv_cache",
        "t5",
        "whisper_encoder",
    ]:
        yield f"shapes:{name}", case(f"{name}_traced", infers_shapes)
    for name in ("bert", "gpt2"):
        yield f"optimizer:{name}", case(f"{name}_traced", fuses(name))
    for name in ("bert", "gpt2", "vit", "llama_kv_cache"):
        yield f"quantizer:{name}", case(f"{name}_traced", quantizes)
    for name in ("bert", "gpt2"):
        yield f"opset23:{name}", case(f"{name}_traced", holds(Attention=2), opset_version=23)
    yield "opset23:llama", case("llama_kv_cache_traced", holds(Attention=2, RotaryEmbedding=4), opset_version=23)
    yield "float32:efficientnet", case("efficientnet_traced", has_no_float64)
