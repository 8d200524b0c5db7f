"""The keywords that tsonnx.export shares with torch.onnx.export."""

import concurrent.futures
import io
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
import torch
from torch import nn

import tsonnx
from support import axes, exported, module, names, op_types, run

X = torch.ones(2, 3)


def net():
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))


def test_names_and_axes_reach_the_file():
    proto = exported(net(), X, input_names=["x"], output_names=["y"], dynamic_axes={"x": {0: "batch"}})
    assert (names(proto.graph.input), names(proto.graph.output)) == (["x"], ["y"])
    assert (axes(proto.graph.input[0]), axes(proto.graph.output[0])) == (["batch", 3], ["batch", 4])


def test_listed_axes_each_get_a_name_and_outputs_take_names_too():
    proto = exported(torch.relu, X, output_names=["y"], dynamic_axes={"input": [0, -1], "y": {0: "rows"}})
    assert axes(proto.graph.output[0]) == ["rows", "input_axis_1"]
    assert axes(proto.graph.input[0]) == ["input_axis_0", "input_axis_1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dynamic_axes": {"input": [2]}}, "axis 2 of 'input', whose rank is 2"),
        ({"dynamic_axes": {"input": {0: "n", 1: "n"}}}, "size 2 in 'input' but 3"),
        ({"input_names": ["a"], "output_names": ["a"]}, "'a' is given to two"),
        ({"input_names": ["a", "b"]}, "2 input names for 1"),
        ({"output_names": ["a", "b"]}, "2 output names|2 names"),
        ({"opset_version": 9}, "opset 9"),
        ({"report": True}, "report=True"),
        ({"export_modules_as_functions": {nn.Linear}}, "export_modules_as_functions"),
        ({"kwargs": {"mask": X}}, "mask"),
    ],
)
def test_a_refusal_leaves_the_file_alone(options, message):
    Path("model.onnx").write_text("old")
    with pytest.raises(tsonnx.ExportError, match=message):
        tsonnx.export(net(), X, "model.onnx", **options)
    assert Path("model.onnx").read_text() == "old"


@pytest.mark.parametrize(
    "options",
    [
        {"export_params": None},
        {"verify": 1},
        {"dynamo": 0},
        {"input_names": "x"},
        {"dynamic_axes": {"input": 0}},
        {"opset": 17},
        {"opset_version": "17"},
        {"opset_version": True},
        {"custom_opsets": ["my.domain"]},
        {"custom_symbolics": {"aten::relu": "Relu"}},
        {"rtol": "tight"},
        {"training": True},
    ],
)
def test_wrong_types_are_type_errors(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        exported(net(), X, **options)


def test_f_must_be_binary():
    with pytest.raises(TypeError, match="binary file"):
        tsonnx.export(net(), X, io.StringIO())


def test_a_file_that_takes_a_part_at_a_time_gets_it_all():
    class Slow(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:50])
            return len(data[:50])

    model, file = net(), Slow()
    tsonnx.export(model, X, file)
    assert onnx.load_from_string(file.taken) == exported(model, X)


@pytest.mark.parametrize(
    "model",
    [
        nn.Conv1d(2, 4, 1),
        nn.ConvTranspose1d(2, 4, 1),
        nn.BatchNorm1d(2),
        lambda input: input.view(12),
        lambda input: torch.cat([input, torch.ones(1, 2, 3)]),
    ],
)
def test_a_dynamic_axis_that_the_model_fixes_warns(model):
    with pytest.warns(tsonnx.ExportWarning, match="'c' is dynamic, but the model fixes it at 2"):
        exported(model, torch.ones(2, 2, 3), dynamic_axes={"input": {1: "c"}})


def test_weights_as_inputs():
    model = nn.Linear(3, 4)
    without = exported(model, X, export_params=False, verify=True)
    assert (names(without.graph.input), names(without.graph.initializer)) == (["input", "weight", "bias"], [])
    both = exported(model, X, keep_initializers_as_inputs=True)
    assert set(names(both.graph.input)) == {"input", *names(both.graph.initializer)} == {"input", "weight", "bias"}


def test_without_folding_every_weight_keeps_its_name():
    model = nn.Sequential(nn.Conv1d(2, 2, 1), nn.BatchNorm1d(2))
    proto = exported(model, X[None], do_constant_folding=False)
    assert set(names(proto.graph.initializer)) == set(model.state_dict()) - {"1.num_batches_tracked"}


def test_external_data_and_unicode_paths():
    tsonnx.export(nn.Linear(3, 4000), X, Path("模型.onnx"), external_data=True)
    assert Path("模型.onnx.data").stat().st_size >= 48000 > Path("模型.onnx").stat().st_size
    onnx.checker.check_model("模型.onnx", full_check=True)


def test_opset_version_and_verbose(capsys):
    proto = exported(torch.relu, X, opset_version=13, verbose=True, dynamo=False)
    assert proto.opset_import[0].version == 13
    assert "Relu" in capsys.readouterr().out


def test_a_newer_opset_warns():
    with pytest.warns(tsonnx.ExportWarning, match="opset 24"):
        assert op_types(exported(torch.relu, X, opset_version=24)) == ["Relu"]


def test_source_paths_enter_the_file_only_on_request():
    model = module(lambda self, x: self.inner(x), inner=module(lambda self, x: x.sin()))
    plain = exported(model, X)
    assert "inner" in plain.graph.node[0].name
    assert b"test_keywords" not in plain.SerializeToString()
    assert b"test_keywords" in exported(model, X, source_lines=True).SerializeToString()


def test_an_error_names_every_operator_with_its_module_and_line():
    def whiten(self, x):
        return torch.linalg.eig(x)[0].real, torch.linalg.eigvals(x + 1).real

    with pytest.raises(tsonnx.ExportError) as caught:
        exported(module(lambda self, x: self.whiten(x), whiten=module(whiten)), torch.eye(3))
    first, *others = caught.value.diagnostics
    assert (first.op, first.module_path, first.file) == ("aten::linalg_eig", "whiten", __file__)
    assert first.source.startswith("return torch.linalg.eig(x)")
    assert others and all("docs/custom-operators.md" in error.hint for error in (first, *others))
    assert str(caught.value).startswith("error: cannot export aten::linalg_eig: ")


def test_scripts_take_keywords_defaults_numbers_and_other_methods():
    class Scaler(nn.Module):
        @torch.jit.export
        def scale(self, x, shift: int = 1, factor: float = 2.0, mode: str = "add"):
            return x * factor + shift if mode == "add" else x

    proto = exported(torch.jit.script(Scaler()).scale, (X, {"factor": 3}), verify=True)
    assert names(proto.graph.input) == ["x", "factor"]
    assert run(proto, x=X, factor=torch.tensor(0.5).double())[0].equal(X * 1.5)


def test_threads_give_the_same_bytes():
    eager = net()
    script = torch.jit.script(eager)
    for model in eager, script:
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(lambda m: exported(m, X).SerializeToString(), [model] * 8))) == 1


def test_the_gil_is_released_while_the_library_works():
    """Saving to a pipe that holds less than the file ends only if a Python thread can read meanwhile."""
    os.mkfifo("pipe")
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        read = pool.submit(Path("pipe").read_bytes)
        tsonnx.export(nn.Linear(3, 100_000), X, "pipe")
    assert names(onnx.load_from_string(read.result()).graph.input) == ["input"]


def test_another_torch_version_is_a_clear_import_error():
    Path("torch.py").write_text("__version__ = '1.0.0'")
    result = subprocess.run([sys.executable, "-c", "import tsonnx"], capture_output=True, text=True, check=False)
    assert "but torch 1.0.0 is installed" in result.stderr
