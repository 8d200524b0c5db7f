import collections
import copy
import enum
import inspect
import json
import subprocess
import types
from typing import Optional

import onnx
import pytest
import torch
from safetensors.torch import load_file
from torch import Tensor, nn, randn

import tsonnx
from support import module, names, run


def scripted(forward, **members):
    return torch.jit.script(module(forward, **members).eval())


def assert_streams(model, calls, *, source=None, **options):
    """The file gives what consecutive calls do, and the export leaves the model as it was."""
    axes = {"x": {axis: f"n{axis}" for axis in range(calls[0].dim()) if len({x.size(axis) for x in calls}) > 1}}
    result = tsonnx.export(
        source or model, calls[0], state=True, verify=True, input_names=["x"], dynamic_axes=axes, **options
    )
    proto, state = result.model_proto, result.initial_state
    assert state
    for x in calls:
        outputs = dict(zip(names(proto.graph.output), run(proto, x=x, **state), strict=True))
        state = {name: outputs.pop(f"next_{name}") for name in state}
        with torch.no_grad():
            torch.testing.assert_close(list(outputs.values()), [model(x)], rtol=1e-4, atol=1e-5)
    return result


def in_place(self, x):
    self.level.mul_(0.5).add_(x)
    return self.level * 1


def bound_anew(self, x):
    self.level = self.level * 0.5 + x
    return self.level.tanh()


def counting(self, x):
    self.calls += 1
    self.total += 0.5
    return x * self.calls + self.total


def in_a_tuple(self, x):
    self.pair = (self.pair[1] + x, self.pair[0] * 2)
    return self.pair[0] - self.pair[1]


def in_a_list(self, x):
    self.taps.append(x)
    return self.taps.pop(0) + x


def toggling(self, x):
    self.is_odd = not self.is_odd
    return x * 2 if self.is_odd else -x


KINDS = {
    "in_place": (in_place, lambda: {"level": nn.Buffer(randn(3))}),
    "bound_anew": (bound_anew, lambda: {"level": randn(3)}),
    "changing_rank": (bound_anew, lambda: {"level": torch.tensor(1.0)}),
    "numbers": (counting, lambda: {"calls": 0, "total": 1.0}),
    "tuple": (in_a_tuple, lambda: {"pair": (randn(3), randn(3))}),
    "list": (in_a_list, lambda: {"taps": [randn(3), randn(3)]}),
    "flag": (toggling, lambda: {"is_odd": False}),
}


@pytest.mark.parametrize("make", [module, scripted])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_state(kind, make):
    forward, members = KINDS[kind]
    assert_streams(make(forward, **members()), list(randn(5, 3)))


@pytest.mark.parametrize("make", [module, scripted])
def test_a_placeholder_grows(make):
    def forward(self, x):
        self.seen = torch.cat([self.seen, x]) if len(self.seen) else x
        return self.seen.sum(0)

    assert_streams(make(forward, seen=torch.zeros(0)), [randn(2, 3), randn(1, 3), randn(4, 3)])


class Smoother(nn.Module):
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.last = None

    def forward(self, x):
        last = self.last
        y = x if last is None else 0.9 * last + 0.1 * x
        self.last = y
        return y


@pytest.mark.parametrize("prepare", [copy.copy, torch.jit.script])
def test_state_starts_as_none_in_each_submodule(prepare):
    result = assert_streams(prepare(nn.Sequential(Smoother(), nn.Tanh(), Smoother()).eval()), list(randn(4, 3)))
    assert {"state.0.last", "state.2.last"} <= result.initial_state.keys()


def test_state_on_a_plain_object_and_in_a_deque():
    def forward(self, x):
        self.memory.level = self.memory.level + x
        self.recent.append(x)
        return self.memory.level + sum(self.recent)

    memory, recent = types.SimpleNamespace(level=torch.ones(3)), collections.deque(maxlen=2)
    assert_streams(module(forward, memory=memory, recent=recent), list(randn(5, 3)))


def test_a_branch_on_a_buffer_that_is_written():
    def forward(self, x):
        self.step.add_(1)
        return x * 3 if self.step > 2 else x

    assert_streams(module(forward, step=nn.Buffer(torch.tensor(0))), list(randn(5, 3)))


def delaying(self, x):
    y, self.c, self.b, self.a = self.c, self.b, self.a, x
    return y


def counting_a_streak(self, x):
    self.streak = self.streak + 1 if x[0] > 0 else 0
    return x * 2 if self.streak >= 3 else x


def stepping_slowly(self, x):
    y = x + self.epoch
    self.step = self.step + 1
    self.epoch = self.step // 40
    return y


def passing_on_rarely(self, x):
    y = self.b + x
    if x[0] > 2:
        self.b = self.a
    if x[0] > 1:
        self.a = x
    return y


@pytest.mark.parametrize(
    ("forward", "members"),
    [
        (delaying, {name: torch.zeros(1) for name in "abc"}),
        (counting_a_streak, {"streak": 0}),
        (stepping_slowly, {"step": 0, "epoch": 0}),
        (stepping_slowly, {"step": torch.tensor(0), "epoch": torch.tensor(0)}),
        (passing_on_rarely, {name: torch.zeros(1) for name in "ab"}),
    ],
)
def test_state_that_reaches_a_result_only_after_many_calls(forward, members):
    assert_streams(module(forward, **members), list(torch.linspace(-1, 3, 45)[:, None]))


def test_a_remembered_size_is_state():
    def forward(self, x):
        y, self.size = x * self.size, x.size(0)
        return y

    assert_streams(module(forward, size=2), [randn(2), randn(5), randn(1), randn(2)])


def test_a_recomputed_weight_is_no_state():
    def forward(self, x):
        self.weight = self.direction / self.direction.norm()
        self.level = self.level * self.weight + x
        return self.level

    direction = randn(3)
    model = module(forward, direction=direction, weight=direction / direction.norm(), level=randn(3))
    assert list(assert_streams(model, list(randn(4, 3))).initial_state) == ["state.level"]


def test_a_list_that_fills_on_a_rare_path_is_state():
    def forward(self, x):
        if x[0] > 1:
            self.held.append(x)
        if len(self.held) == 3:
            x = sum(self.held)
            self.held.clear()
        return x * 1

    assert_streams(module(forward, held=[]), list(torch.linspace(0, 3, 12)[:, None]))


def test_a_window_that_is_read_only_when_full_is_not_left_out():
    def forward(self, x):
        self.window.append(x)
        return self.window[0] * 1 if len(self.window) == 100 else x

    with pytest.raises(tsonnx.ExportError, match=r"window.*length"):
        tsonnx.export(module(forward, window=collections.deque(maxlen=100)), randn(3), state=True)


def test_an_enum_is_state():
    def forward(self, x):
        y = x if self.phase is phases.UP else -x
        self.phase = phases.UP if x[0] > 0 else phases.DOWN
        return y

    phases = enum.Enum("Phase", ["UP", "DOWN"])
    assert_streams(module(forward, phase=phases.UP), list(randn(8, 3)))


def sharing_a_tensor(self, x):
    self.a[0].add_(x)
    if x[0] > 100:
        self.b = [self.a[0]]
    return self.b[0] * 1


def sharing_a_weight(self, x):
    self.a[0].add_(x)
    if x[0] > 100:
        self.a = [self.weight]
    return self.weight * x


def sharing_a_list(self, x):
    self.a[0] = self.a[0] + x
    if x[0] > 100:
        self.b = self.a
    return self.b[0] * 1


@pytest.mark.parametrize("forward", [sharing_a_tensor, sharing_a_weight, sharing_a_list])
def test_sharing_on_a_rare_path_is_refused(forward):
    model = module(forward, a=[randn(3)], b=[randn(3)], weight=nn.Buffer(randn(3)))
    with pytest.raises(tsonnx.ExportError, match="may share its memory"):
        tsonnx.export(model, randn(3), state=True)


def test_a_dict_whose_order_matters_is_refused():
    def forward(self, x):
        oldest = next(iter(self.table))
        self.table[oldest] = self.table.pop(oldest) + x
        return self.table[oldest]

    with pytest.raises(tsonnx.ExportError):
        tsonnx.export(module(forward, table={"a": randn(3), "b": randn(3)}), randn(3), state=True)


@pytest.mark.parametrize("make", [module, scripted])
@pytest.mark.parametrize("keyword", ["input_names", "output_names"])
def test_the_state_cannot_be_renamed(keyword, make):
    with pytest.raises(tsonnx.ExportError, match=r"2 \w+ names"):
        tsonnx.export(make(bound_anew, level=randn(3)), randn(3), state=True, **{keyword: ["a", "b"]})


def test_redirect_keeps_the_signature_that_libraries_read():
    with tsonnx.redirect():
        assert "dynamic_shapes" in inspect.signature(torch.onnx.export).parameters


@pytest.mark.parametrize("decompose", [False, True])
def test_a_program_keeps_its_buffers(decompose):
    model = module(in_place, level=nn.Buffer(randn(3))).eval()
    program = torch.export.export(copy.deepcopy(model), (randn(3),))
    assert_streams(model, list(randn(4, 3)), source=program.run_decompositions({}) if decompose else program)


@pytest.mark.parametrize("make", [module, scripted])
def test_the_refusal_names_attribute_line_and_option(make):
    with pytest.raises(tsonnx.ExportError, match=r"(?s)level.*self.level = self.level \* 0.5.*state=True"):
        tsonnx.export(make(bound_anew, level=randn(3)), randn(3))


@pytest.mark.parametrize("make", [module, scripted])
def test_a_string_that_changes_is_refused_by_name(make):
    def forward(self, x):
        y = x * 2 if self.mood == "up" else x
        self.mood = "down" if self.mood == "up" else "up"
        return y

    with pytest.raises(tsonnx.ExportError, match=r"mood.*string"):
        tsonnx.export(make(forward, mood="up"), randn(3), state=True)


@pytest.mark.parametrize("make", [module, scripted])
def test_a_list_that_keeps_growing_is_refused_by_name(make):
    def forward(self, x):
        self.past.append(x)
        return torch.stack(self.past).sum(0)

    with pytest.raises(tsonnx.ExportError, match=r"past.*length"):
        tsonnx.export(make(forward, past=[randn(3)]), randn(3), state=True)


@pytest.mark.parametrize("make", [module, scripted])
def test_state_that_shares_written_memory_is_refused(make):
    def forward(self, x):
        self.a.add_(x)
        y = self.b * 1
        self.a = self.a * 2
        self.b = self.a
        return y

    with pytest.raises(tsonnx.ExportError, match="share"):
        tsonnx.export(make(forward, a=randn(3), b=randn(3)), randn(3), state=True)


@pytest.mark.parametrize("prepare", [copy.copy, torch.jit.script])
def test_a_written_argument_gains_an_output(prepare):
    def shift(x, line):
        line[1:] = line[:-1].clone()
        line[0] = x
        return line[-1] * 1

    x, line = randn(3), randn(4, 3)
    result = tsonnx.export(prepare(shift), (x, line.clone()), state=True, verify=True)
    assert names(result.model_proto.graph.output) == ["output", "next_line"] and not result.warnings
    outputs = run(result.model_proto, x=x, line=line)
    torch.testing.assert_close(outputs, [shift(x, line), line])


def test_the_state_file_goes_with_its_model(tmp_path):
    def weighted(self, x):
        self.level = self.level * self.weight + x
        return self.level

    path, state = tmp_path / "m.onnx", tmp_path / "m.onnx.state.safetensors"
    tsonnx.export(scripted(counting, calls=7, total=1.5), randn(3), path, state=True)
    assert {name: value.item() for name, value in load_file(state).items()} == {"state.calls": 7, "state.total": 1.5}
    before = path.read_bytes(), state.read_bytes()
    (tmp_path / "m.onnx.data").mkdir()
    model = scripted(weighted, level=randn(1024), weight=nn.Parameter(randn(1024)))
    with pytest.raises(tsonnx.ExportError):
        tsonnx.export(model, randn(1024), path, state=True, external_data=True)
    assert (path.read_bytes(), state.read_bytes()) == before
    tsonnx.export(model, randn(1024), path, state=True)
    assert list(load_file(state)) == ["state.level"]
    tsonnx.export(nn.ReLU(), randn(3), path)
    assert not state.exists()


def test_the_command_line_lists_exports_and_verifies_state(tmp_path):
    def command(*words):
        done = subprocess.run(["tsonnx", *words, "--json"], cwd=tmp_path, capture_output=True, check=False)
        return json.loads(done.stdout)

    model = torch.jit.script(nn.Sequential(collections.OrderedDict(front=module(bound_anew, level=randn(3)))))
    model.save(tmp_path / "m.pt", _extra_files={"labels.txt": "cat, dog", "blob": b"\xff\x00"})
    listed = command("inspect", "m.pt")
    assert listed["state"] == ["front.level"] and "front.forward" in listed["methods"]
    assert listed["extra_files"] == {"blob": 2, "labels.txt": 8}
    assert command("export", "m.pt", "-i", "float32[3]", "--state", "--extra-files")["metadata"] == {
        "labels.txt": "cat, dog"
    }
    assert "4 calls in a row" in str(command("verify", "m.pt", "m.onnx")["verify"]["notes"])

    # A file that forgets its state agrees on the first call alone.
    proto = onnx.load(tmp_path / "m.onnx")
    for node in proto.graph.node:
        for values in (node.input, node.output):
            values[:] = ["kept" if name == "next_state.front.level" else name for name in values]
    proto.graph.node.append(onnx.helper.make_node("Identity", ["state.front.level"], ["next_state.front.level"]))
    onnx.save(proto, tmp_path / "m.onnx")
    assert command("verify", "m.pt", "m.onnx")["verify"]["verdict"] == "differs"


def test_the_command_line_verifies_and_inspects_a_program_with_state(cli):
    model = module(lambda self, x: self.total.add_(x) * 2, total=nn.Buffer(torch.zeros(2)))
    torch.export.save(torch.export.export(model, (torch.ones(2),)), "model.pt2")
    assert "it exports with --state" in cli("inspect", "model.pt2", "--target", "onnxruntime").stdout
    assert cli("export", "model.pt2", "--state").returncode == 0
    result = cli("verify", "model.pt2", "model.onnx")
    assert result.returncode == 0 and "fed back" in result.stdout, result.stderr
