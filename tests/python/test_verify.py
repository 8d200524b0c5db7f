"""Verify passes right files, and finds the faults of wrong ones."""

import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import tsonnx
from support import module, script

ROWS = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}


@pytest.fixture
def verdict(cli):
    def verify(right, exported, *specs, flags=()):
        right.save("right.pt")
        exported.save("m.pt")
        inputs = [word for spec in specs for word in ("-i", spec)]
        assert cli("export", "m.pt", *inputs).returncode == 0
        result = cli("verify", "right.pt", "m.onnx", "--json", *inputs, *flags)
        facts = json.loads(result.stdout)
        assert result.returncode == (not facts["ok"])
        return facts["verify"]["verdict"]

    return verify


@pytest.mark.parametrize(
    ("arguments", "right", "wrong", "specs"),
    [
        ("x", "return (x * 0.1).softmax(-1)", "return x * 0", ["f32[b,50000]"]),
        ("x", "return x.masked_fill(x < 0, -1e9)", "return (x * 1.01).masked_fill(x < 0, -1e9)", ["f32[b,9]"]),
        ("x", "return x.clamp(0, 6)", "return x.relu()", ["f32[b,4]"]),
        ("x", "return torch.cat([x * 640, x / 50], 1)", "return torch.cat([x * 640, x * 0], 1)", ["f32[b=9,4]"]),
        ("x", "return x * 2, x > 0.3", "return x * 2, x < 0.3", ["half[b=64,256]"]),
        ("x", "return x + 1, (x * 1000).long()", "return x + 1, x.long() * 0", ["f32[b=256,256]"]),
        ("x", "return (x - 100).log()", "return (x - 50).sqrt()", ["f32[b,4]"]),
        ("x, k: bool", "return x if k else -x", "return x if k else x * 2", ["f32[b]", "bool"]),
        ("x, k: int", "return x * k", "return x * abs(k)", ["f32[b]", "int"]),
        ("x", "return x // 2", "return x.div(2, rounding_mode='trunc')", ["long[b,4]"]),
        ("x", "return x + 1", "return (x.double() + 1).long()", ["long[b,4]"]),
        ("x: List[Tensor]", "return torch.stack(x).sum(0)", "return torch.stack(x[:3]).sum(0)", ["list[f32[2]]"]),
        ("x", "return x * 2 if x.size(0) == 777 else x", "return x", ["f32[b]"]),
        ("x", "return x * 2 if x.size(0) > 3000 and x.size(1) % 7 == 0 else x", "return x", ["f32[b,n]"]),
        ("x", "return x", "return x[:199]", ["f32[n=1..200]"]),
        ("x", "return x * 2 if x.sum() > 0 else x", "return x * 2", ["f32[3]"]),
    ],
)
def test_the_inputs_find_a_fault_and_pass_the_right_file(verdict, arguments, right, wrong, specs):
    assert verdict(script(right, arguments), script(wrong, arguments), *specs) == "differs"
    assert verdict(script(right, arguments), script(right, arguments), *specs) == "agrees"


def test_indices_reach_the_last_row_of_a_table():
    right, wrong = nn.Embedding(5000, 4), nn.Embedding(5000, 4)
    wrong.weight.data[:-1] = right.weight.data[:-1]
    tsonnx.export(wrong, torch.zeros(2, 4).long(), "m.onnx")
    assert "another 'weight'" in tsonnx.verify(right, "m.onnx").mismatches[0].reason


def test_masks_hold_zeros_though_the_example_has_none():
    example = torch.rand(2, 5), torch.ones(2, 5).long()
    with pytest.raises(tsonnx.ExportError, match="aten::mul is the first operator"):
        symbolics = {"aten::mul.Tensor": lambda g, x, _: g.op("Identity", x)}
        tsonnx.export(lambda x, keep: x * keep, example, "m.onnx", verify=True, custom_symbolics=symbolics)
    assert not Path("m.onnx").exists()


@pytest.mark.parametrize("body", ["return x * float('nan'), x", "return x[:0]"])
def test_nothing_to_compare_is_no_agreement(verdict, body):
    assert verdict(script(body), script(body), "f32[b]") == "inconclusive"


def test_a_runtime_that_fails_is_told_from_a_mismatch(verdict):
    assert (
        verdict(script("return x[-1]"), script("return x[x.size(0) - 1 + x.size(0) // 4]"), "f32[b=2,4]")
        == "fails_to_run"
    )


@pytest.mark.parametrize(
    ("model", "example"),
    [
        (lambda x: (x * 1000) @ (x.t() * 1000), torch.randn(64, 512)),
        (lambda x: ((x - x.mean(1, keepdim=True)).sum(1), x), torch.randn(4, 300)),
        (lambda x: x.relu().topk(20), torch.randn(4, 30)),
        (lambda x: x.sort(), torch.randint(5, (4, 40))),
        (lambda x: nn.functional.layer_norm(x, [30]).mean(-1), torch.randn(4, 30)),
        (nn.Sequential(nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 99)).half(), torch.randn(8, 64).half() * 16),
        (module(lambda m, x: m.a(m.a(x.half())).float(), a=nn.Linear(64, 64).half()), torch.randn(8, 64)),
    ],
)
def test_rounding_is_no_mismatch(model, example):
    assert tsonnx.export(model, example, "m.onnx", verify=True, **ROWS).report.agrees


def test_an_explicit_tolerance_is_taken_as_it_is():
    tsonnx.export(lambda x: x + 0.01, torch.ones(3), "m.onnx")
    options = [{}, {"atol": 0.02}, {"atol": 0.005, "rtol": 0}, {"rtol": 0.02}]
    reports = [tsonnx.verify(lambda x: x, "m.onnx", [torch.ones(3)], **given) for given in options]
    assert [report.agrees for report in reports] == [False, True, False, True]


def test_random_outputs_are_left_out_and_the_report_says_so():
    result = tsonnx.export(lambda x: (x + torch.randn_like(x), x.sin()), torch.ones(3), "m.onnx", verify=True, **ROWS)
    assert list(result.max_errors) == ["output_1"] and "'output_0' depends on random numbers" in str(result)
    assert not tsonnx.verify(lambda x: (x + torch.randn_like(x), x.cos()), "m.onnx")


def test_uninitialised_memory_is_never_blamed():
    def forward(x):
        y = torch.empty(500, 4)
        y[:] = x
        return y.sin()

    symbolics = {"aten::sin": lambda g, x: g.op("Cos", x)}
    for _ in range(5):
        torch.full((500, 4), 7.0).sin()
        with pytest.raises(tsonnx.ExportError, match="aten::sin is the first"):
            tsonnx.export(forward, torch.rand(4), "m.onnx", verify=True, custom_symbolics=symbolics)


def test_inputs_are_matched_by_name_and_ranges_come_from_the_file(cli):
    script("return (a - b)[:8]", "a, b").save("right.pt")
    script("return a - b", "b, a").save("m.pt")
    assert cli("export", "m.pt", "-i", "f32[n=2..8]", "-i", "f32[n]").returncode == 0
    report = json.loads(cli("verify", "right.pt", "m.onnx", "--json").stdout)["verify"]
    assert report["verdict"] == "agrees" and {"n=2", "n=8"} <= set(report["trials"])


def test_a_file_of_another_tool_is_matched_by_name_and_may_have_other_dtypes():
    def forward(x, unused=None, y=None):
        return {"a": x + y, "b": x - y}

    halves = torch.ones(2, 3).half(), torch.ones(2, 3).half()
    tsonnx.export(lambda y, x: {"b": x - y, "a": x + y}, halves, "m.onnx")
    assert tsonnx.verify(forward, "m.onnx")
    report = tsonnx.verify(forward, "m.onnx", [(torch.rand(2, 3), None, torch.rand(2, 3))], atol=0.01)
    assert report and "as float16" in report.notes[0]
    tsonnx.export(lambda p, q: p + q, halves, "m.onnx")
    with pytest.raises(tsonnx.ExportError, match="could be any of several"):
        tsonnx.verify(forward, "m.onnx", example=(*halves, halves[0]))


def test_any_file_is_compared_with_a_model_that_cannot_be_exported():
    def forward(x):
        return torch.from_numpy(x.numpy() * np.array([1, 1, -1], np.float32))

    tsonnx.export(lambda x: x, torch.ones(2, 3), "m.onnx", **ROWS)
    report = tsonnx.verify(forward, Path("m.onnx"), [torch.tensor([[3.0, 0, 4], [0, 0, 0]]), torch.eye(3)[:2]])
    assert (report.verdict, report.max_errors, report.top1) == ("differs", {"output": 8}, {"output": 0.75})
    assert report.cosines["output"] == pytest.approx(-7 / 25) and "inputs[0]" in str(report)


@pytest.mark.parametrize(
    ("inputs", "error"),
    [
        ([torch.ones(3)], r"'x' is float32\[3\], but the file's input is float32\[n,3\]"),
        ([torch.ones(2, 3), torch.ones(2, 4)], r"inputs\[1\]: 'x' is float32\[2,4\], but the input is float32\[n,3\]"),
        ([], "inputs is empty"),
    ],
)
def test_own_inputs_that_do_not_fit_are_refused(inputs, error):
    tsonnx.export(lambda x: x, torch.ones(2, 3), "m.onnx", **ROWS)
    with pytest.raises(tsonnx.ExportError, match=error):
        tsonnx.verify(lambda x: x, "m.onnx", inputs)


@pytest.fixture
def with_data(cli):
    script("return x.cumsum(1) * 2 + ids[:, None]", "x, ids").save("right.pt")
    script("return x.cumsum(1) + ids[:, None]", "x, ids").save("m.pt")
    assert cli("export", "m.pt", "-i", "f32[n,3]", "-i", "long[n]").returncode == 0
    return lambda: cli("verify", "right.pt", "m.onnx", "--data", "d.npz", "--json")


X, IDS = np.arange(6, dtype=np.float32).reshape(2, 3), np.array([4, 5])


@pytest.mark.parametrize(
    ("save", "x", "ids"),
    [
        (np.savez, X, IDS),
        (np.savez_compressed, X.astype(np.float64), IDS.astype(np.int32)),
        (np.savez, np.asfortranarray(X).astype(">f4"), IDS.astype(">f8")),
    ],
)
def test_data_is_read_as_numpy_saves_it(with_data, save, x, ids):
    save("d.npz", ids=ids, x=x)
    assert json.loads(with_data().stdout)["verify"]["max_errors"] == {"output": 12}


@pytest.mark.parametrize(
    ("arrays", "error"),
    [
        ({"x": X}, "the input 'ids' is missing"),
        ({"x": X, "idz": IDS}, "'idz' is no input"),
        ({"x": X.T, "ids": IDS}, "'x' is float32[3,2], but the input is float32[n,3]"),
        ({"x": X, "ids": IDS[:1]}, "another axis 'n' has size 2"),
        ({"x": X, "ids": IDS / 2}, "'ids' is float64[2], with values that int64 does not hold"),
        ({"x": X, "ids": np.array([{}, 1])}, "'ids' holds objects"),
    ],
)
def test_bad_data_is_refused_by_name(with_data, arrays, error):
    np.savez("d.npz", **arrays)
    result = with_data()
    assert result.returncode == 1 and error in json.loads(result.stdout)["errors"][0]["reason"]


def test_damaged_data_is_refused(with_data):
    np.savez("d.npz", x=X, ids=IDS)
    whole = Path("d.npz").read_bytes()
    for damaged in b"", b"text", whole[:300], whole.replace(X.tobytes(), bytes(24)):
        Path("d.npz").write_bytes(damaged)
        assert "cannot verify on 'd.npz'" in json.loads(with_data().stdout)["errors"][0]["reason"]


@pytest.mark.skipif("TSONNX_ONNXRUNTIME" in os.environ, reason="the library is built for the default runtime")
def test_the_runtime_loads_a_library_of_custom_operators():
    headers = next(Path(sys.prefix).glob("include/**/onnxruntime_lite_custom_op.h")).parent
    source = Path(__file__).with_name("doubling_operator.cpp")
    subprocess.run([os.environ["CXX"], "-shared", "-fPIC", f"-I{headers}", source, "-o", "my.so"], check=True)
    options = {
        "verify": True,
        "custom_symbolics": {"aten::mul.Tensor": lambda g, x, _: g.op("my::Double", x).setType(x.type())},
    }
    with pytest.raises(tsonnx.ExportError, match="cannot load"):
        tsonnx.export(lambda x: x * 2, torch.rand(3), "m.onnx", **options)
    assert tsonnx.export(lambda x: x * 2, torch.rand(3), "m.onnx", runtime_libraries=["my.so"], **options).report


def test_a_slow_verify_shows_progress_on_a_terminal_alone(monkeypatch, capsys):
    tsonnx.export(lambda x: x, torch.ones(2), "m.onnx", **ROWS)
    monkeypatch.setattr(time, "monotonic", iter(range(0, 1000, 2)).__next__)
    assert tsonnx.verify(lambda x: x, "m.onnx") and capsys.readouterr().err == ""
    reader, writer = pty.openpty()
    with open(reader, "rb", buffering=0) as screen, open(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        assert tsonnx.verify(lambda x: x, "m.onnx") and b"verifying: trial 2 of" in screen.read(1000)


def test_the_result_the_summary_and_inspect_show_the_same(cli):
    def forward(self, x):
        assert x.size(0) < 99
        return self.net(x.half()).float()

    net = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2)).half()
    shown = str(tsonnx.export(module(forward, net=net), torch.ones(2, 64), "m.onnx", **ROWS)).splitlines()
    inspected = cli("inspect", "m.onnx").stdout.splitlines()
    assert shown[1:7] == inspected[1:7] and "assumption" in shown[7] and "assumption" in inspected[7]
    assert shown[1] == "  input  x: float32[n, 64]" and shown[6] == "    by module: net.0 8.3 kB, net.2 260 B"
    facts = json.loads(cli("inspect", "m.onnx", "--json").stdout)
    assert (facts["nodes"], facts["operators"]["Gemm"]) == (len(onnx.load("m.onnx").graph.node), 2)
    assert facts["weights"]["by_dtype"] == {"float16": {"tensors": 4, "elements": 4290, "bytes": 8580}}
    Path("m.onnx").write_bytes(Path("m.onnx").read_bytes()[:999])
    assert "damaged" in cli("inspect", "m.onnx").stderr


def test_inspect_counts_the_constants_of_a_frozen_archive(cli):
    torch.jit.freeze(torch.jit.script(nn.Linear(3, 4).eval())).save("m.pt")
    assert "parameters: 16 in 2 tensors" in cli("inspect", "m.pt").stdout


def test_a_tuple_that_may_be_none_verifies():
    def pair(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor] | None:
        return (x, x + 1) if bool(x.sum() > 0) else None

    assert tsonnx.export(torch.jit.script(pair), torch.ones(2), verify=True).report.agrees


@pytest.mark.filterwarnings("ignore:.*result is empty")
def test_an_empty_result_gives_nothing_to_compare():
    with pytest.raises(tsonnx.ExportError, match="nothing to compare"):
        tsonnx.export(lambda x: (), torch.ones(2), verify=True)
