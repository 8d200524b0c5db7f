"""What differs between the supported versions of PyTorch. tools/try_wheels.sh runs this on each."""

import re
import zipfile
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

import tsonnx
from support import exported, rewrite, run
from tsonnx import _torch

ROOT = Path(__file__).parents[2]
MINOR = tuple(map(int, torch.__version__.split(".")[:2]))


def test_private_names_are_in_one_module():
    private = re.compile(r"\btorch(\.\w+)*\._[A-Za-z]|from torch[\w.]* import .*\b_[a-z]")
    files = (ROOT / "python").rglob("*.py")
    assert [file.name for file in files if private.search(file.read_text())] == ["_torch.py"]


def test_the_private_names_mean_what_they_did():
    layer = torch.nn.BatchNorm1d(2)
    hook = layer.register_forward_hook(print)
    assert _torch.hooks_of(layer) == [print] and not _torch.has_global_hooks()
    hook.remove()
    assert set(_torch.MODULE_TABLES) < set(vars(layer))
    assert "weight" in _torch.own_parameters(layer) and "running_mean" in _torch.own_buffers(layer)
    assert _torch.unwrap_compiled(torch.compile(layer)) is layer
    assert _torch.compile_stance_class()().stance == "default"
    assert _torch.resolve_overload(torch.ops.aten.add, (layer.weight, layer.bias), {}) is torch.ops.aten.add.Tensor
    assert isinstance(_torch.onnx_flags_class().in_onnx_export, property)
    assert _torch.compiled_forward(torch.jit.script(layer)).name == "forward"
    with _torch.size_oblivious_export():
        assert _torch.guards_of(torch.export.export(layer.eval(), (torch.ones(3, 2),))) is not None


def test_no_message_or_page_names_a_function_that_the_newest_torch_lacks():
    removed = re.compile(r"torch\.jit\.(script|trace|trace_module|load|save|freeze|optimize_for_inference)\b")
    folders = {"cli": "*.cc", "lib": "*.cc", "symbolics": "*.cc", "python": "*.py", "docs": "*.md", "examples": "*.py"}
    files = [ROOT / "README.md", *(file for name, kind in folders.items() for file in (ROOT / name).rglob(kind))]
    assert [file.name for file in files if removed.search(file.read_text())] == []


def archive_that_calls(call):
    torch.jit.script(torch.nn.Tanh()).save("plain.pt")
    with zipfile.ZipFile("plain.pt") as plain, zipfile.ZipFile("model.pt", "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(b"torch.tanh(input)", call.encode()))
    return "model.pt"


@pytest.mark.parametrize(
    ("call", "hint", "is_absent"),
    [
        ("torch.rfft(input, 1)", "needs PyTorch 1.7 or older.*torch.fft.rfftn", True),
        ("torch.cholesky(input)", "needs PyTorch 2.13 or older", MINOR > (2, 13)),
        ("torch._upsample_inter_area2d(input, [1, 1], None)", "needs PyTorch 2.16 or newer", MINOR < (2, 16)),
        ("torch.of_the_future(input)", "the version of PyTorch that saved", True),
        ("torch.tanh(input, 1, 2, 3)", "the version of PyTorch that saved", True),
    ],
)
def test_an_operator_of_another_version_names_the_version(call, hint, is_absent):
    if not is_absent:
        pytest.skip("this torch has the operator")
    with pytest.raises(tsonnx.ExportError, match=hint) as caught:
        tsonnx.export(archive_that_calls(call), torch.ones(2, 2))
    assert "library" not in str(caught.value) and "damaged" not in str(caught.value)


@pytest.mark.skipif(MINOR < (2, 15), reason="the operator is new")
def test_a_script_is_not_being_traced():
    proto = tsonnx.export(
        archive_that_calls("torch.mul(input, 2 + int(torch._is_tracing()))"), torch.ones(2)
    ).model_proto
    assert [constant.raw_data for constant in proto.graph.initializer] == [torch.tensor(2.0).numpy().tobytes()]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.clamp(-1, 5),
        lambda x: x.clamp_min(-1),
        lambda x: x.clamp(max=x.size(0) * 50),
        lambda x: x.int().clamp(max=2**40),
        lambda x: F.hardtanh(x.char(), -200, 200),
        lambda x: torch.arange(0, x.size(0) / 2, dtype=torch.long),
        lambda x: torch.arange(0.5, x.size(0), 1.5, dtype=torch.long),
    ],
)
def test_an_operator_that_has_changed_follows_the_loaded_torch(function):
    inputs = [torch.arange(n, dtype=torch.uint8) * 3 for n in (4, 5, 7)]
    try:
        function(inputs[0])
    except RuntimeError:
        pytest.skip("this torch rejects the call")
    proto = exported(function, (inputs[0],), input_names=["x"], dynamic_axes={"x": [0]})
    for x in inputs[: 2 if MINOR < (2, 15) else 3]:
        torch.testing.assert_close(run(proto, x=x)[0], function(x))


def test_a_linear_cross_entropy_takes_probabilities():
    weight, target = torch.randn(5, 4), torch.randn(3, 5).softmax(1)

    def loss(x):
        return F.linear_cross_entropy(x, weight, target, options=torch.nn.LinearCrossEntropyOptions())

    x = torch.randn(3, 4)
    torch.testing.assert_close(run(exported(loss, (x * 2,), input_names=["x"]), x=x)[0], loss(x))


def test_a_map_that_writes_to_its_rows_is_refused():
    def forward(x):
        rows = x.clone()
        return torch._higher_order_ops.map(lambda row: row.mul_(2) + 1, rows), rows

    with torch.no_grad(), pytest.raises(tsonnx.ExportError):
        tsonnx.export(forward, torch.ones(3, 2))


def test_a_program_with_an_operator_of_another_version_names_the_version():
    torch.export.save(torch.export.export(torch.nn.Tanh(), (torch.ones(2),)), "model.pt2")
    rewrite("model.pt2", lambda _, contents: contents.replace(b"aten.tanh.", b"aten.rfft."))
    with pytest.raises(tsonnx.ExportError, match=r"needs PyTorch 1\.7"):
        tsonnx.export("model.pt2")
