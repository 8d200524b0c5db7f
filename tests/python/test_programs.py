"""Programs from torch.export, in memory and in .pt2 archives."""

import collections
import dataclasses
import json
import math
import subprocess
import sys
import zipfile
from pathlib import Path

import onnx
import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan
from torch.export import Dim

import tsonnx
from support import all_op_types, assert_right, axes, module, names, rewrite, run

X = torch.randn(6, 4)
AUTO = {0: Dim.AUTO}


def rows(*counts):
    return [torch.randn(count, 4) for count in counts]


def captured(forward, *args, shapes=(AUTO,), **members):
    model = forward if isinstance(forward, nn.Module) else module(forward, **members)
    return torch.export.export(model.eval(), args or (X,), dynamic_shapes=shapes)


def saved(program, path="m.pt2"):
    torch.export.save(program, path)
    return path


@pytest.fixture(params=["object", "archive", "functional", "decomposed"])
def convert(request, cli):
    def as_file(program):
        if request.param == "object":
            return tsonnx.export(program, verify=True).model_proto
        if request.param != "archive":
            program = program.run_decompositions({} if request.param == "functional" else None)
        result = cli("export", saved(program), "--verify")
        assert result.returncode == 0, result.stderr
        return onnx.load("m.onnx")

    return as_file


def writes_through_views(self, x):
    y = self.layer(x)
    y[:, 0] = 1.5
    y.view(-1)[::2].mul_(x.size(0) // 2)
    return y + self.tied.weight.t()[1::2].sum() + self.expanded


def selects_by_contents(self, x):
    positive = x[x > 0]
    count = (x[:, 0] > 0).sum().item()
    torch._check(count >= 0)
    return positive * positive.size(0), torch.arange(count), x.size(0) * 0.5


def branches(self, x):
    y = torch.cond(x.sum() > 0, lambda a: self.layer(a), lambda a: a.cos() + x.size(0), (x,))
    return torch.cond(x.size(0) > 4, lambda a: a.sin(), lambda a: a * 2, (y,))


def loops(self, x):
    total, products = scan(lambda c, row: (c + row, c * row), torch.zeros(4), x)
    _, grown = torch.while_loop(
        lambda n, y: n < 9, lambda n, y: (n + 1 + y.abs().mean(), y * 1.1), (x.new_zeros(()), x)
    )
    return map_rows(lambda row, extra: row + extra, products, total), grown


def has_regions(self, x):
    with torch.enable_grad():
        y = x.sin()
    with torch.autocast("cpu", dtype=torch.float16):
        z = self.layer(y)
        with torch.autocast("cpu", enabled=False):
            y = self.layer(y)
    return y, (z.float() * 0).exp(), z.new_ones(2)


def quantizes(self, x):
    ops, scales, zeros = torch.ops.quantized_decomposed, torch.tensor([0.1, 0.2, 0.3, 0.4]), torch.zeros(4).long()
    tensor, channel = (0.25, 3, -128, 127, torch.int8), (scales, zeros, 1, -20, 20, torch.int8)
    y = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *tensor), *tensor)
    return y, ops.dequantize_per_channel(ops.quantize_per_channel(x, *channel), *channel)


@pytest.mark.parametrize(
    "forward", [writes_through_views, selects_by_contents, branches, loops, has_regions, quantizes]
)
def test_the_file_computes_what_the_program_does(convert, forward):
    layer, tied = nn.Linear(4, 4), nn.Linear(4, 4)
    tied.weight = layer.weight
    model = module(forward, layer=layer, tied=tied, expanded=torch.rand(1).expand(4))
    assert_right(convert(captured(model)), model, *rows(2, 3, 9), X.abs(), -X.abs())


def test_autocast_rounds_as_in_the_program(convert):
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.float16):
            return self.layer(x)

    proto = convert(captured(forward, layer=nn.Linear(4, 4)))
    assert run(proto, x=X)[0].dtype == torch.float16


def test_a_guard_that_shows_nowhere_else_is_checked_by_the_file(convert):
    def forward(self, batch, *, scale):
        x = batch["pair"][1]
        return x + 1 if x.size(0) % 2 == 0 and x.size(0) != scale.size(0) else x

    shapes = {"batch": {"pair": [None, AUTO]}, "scale": AUTO}
    program = torch.export.export(module(forward), ({"pair": [X, X + 1]},), {"scale": X[:3]}, dynamic_shapes=shapes)
    proto = convert(program)
    assert names(proto.graph.input) == ["pair_0", "pair_1", "scale"]
    assert run(proto, pair_0=X, pair_1=X[:4], scale=X)[0].equal(X[:4] + 1)
    for size in 5, 6:
        with pytest.raises(Exception, match="the program holds only where"):
            run(proto, pair_0=X, pair_1=X[:size], scale=X)


def test_the_module_of_a_program_keeps_its_axes_and_guards():
    result = tsonnx.export(captured(lambda self, x: x + 1 if x.size(0) % 2 == 0 else x).module(), verify=True)
    assert run(result.model_proto, x=X[:4])[0].equal(X[:4] + 1) and "sizes 0 and 1" in str(result)
    with pytest.raises(Exception, match="out of data bounds"):
        run(result.model_proto, x=X[:5])


def test_a_declaration_that_decides_a_guard_removes_its_check(cli):
    saved(captured(lambda self, x: x + 1 if x.size(0) % 2 == 0 else x))
    assert "% 2" in cli("export", "m.pt2").stdout
    assert "% 2" not in cli("export", "m.pt2", "-i", "f32[2*n,4]", "--verify").stdout
    assert all_op_types(onnx.load("m.onnx").graph) == ["Add"]
    assert "holds only where" in cli("export", "m.pt2", "-i", "f32[3,4]").stderr


def test_an_assertion_on_contents_is_checked_by_the_file():
    def forward(self, x, n):
        torch._check(n.item() < 5)
        return x * 2

    proto = tsonnx.export(captured(forward, X, torch.tensor(2), shapes=None)).model_proto
    assert run(proto, x=X, n=torch.tensor(4))[0].equal(X * 2)
    with pytest.raises(Exception, match="out of data bounds"):
        run(proto, x=X, n=torch.tensor(5))


def test_sizes_0_and_1_are_an_assumption_and_are_never_folded_away():
    result = tsonnx.export(saved(captured(lambda self, x: x[:2].squeeze(0).sum(0, keepdim=True).flatten().sum())))
    assert "sizes 0 and 1" in result.assumptions[0].reason
    assert_right(result.model_proto, lambda x: x[:2].sum(), *rows(0, 1, 5))


Pair = collections.namedtuple("Pair", ["low", "high"])
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


@dataclasses.dataclass
class Boxes:
    corners: torch.Tensor
    labels: list


torch.export.register_dataclass(Boxes, serialized_type_name="tests.Boxes")


def test_inputs_and_outputs_keep_their_names(convert):
    def forward(self, pair, factor, mode):
        return {"boxes": Boxes(pair.low * factor, [pair.high, None]), "count": pair.low.size(0)}

    proto = convert(captured(forward, Pair(X, X + 1), 3, "fast", shapes=(Pair(AUTO, None), None, None)))
    assert names(proto.graph.input) == ["low", "high"] and names(proto.graph.output) == ["corners", "labels_0", "count"]


def test_arguments_are_examples_and_must_fit():
    program = captured(lambda self, x, k: x * k, X, 3, shapes=(AUTO, None))
    for model in program, saved(program):
        result = tsonnx.export(model, (X[:3], 3), dynamic_shapes=({0: "rows"}, None), verify=True)
        assert axes(result.model_proto.graph.input[0]) == ["rows", 4] and result.report.trials[0] == "rows=3"
        with pytest.raises(tsonnx.ExportError, match="another value of 'k'"):
            tsonnx.export(model, (X, 4))
        with pytest.raises(tsonnx.ExportError, match="fixes axis 1 of 'x' at 4"):
            tsonnx.export(model, dynamic_axes={"x": [1]})


def test_a_dynamic_number_is_an_input(convert):
    proto = convert(captured(lambda self, x, k: x.repeat(k, 1), X, 3, shapes=(None, Dim.DYNAMIC)))
    assert run(proto, x=X, k=5)[0].equal(X.repeat(5, 1))


@pytest.mark.parametrize(
    ("specs", "outcome"),
    [
        ([], [["a_axis_0", 4], ["2*a_axis_0 + 1", 4]]),
        (["b:f32[2*n+1,4]"], [["n", 4], ["2*n+1", 4]]),
        (["f32[n=4..8,4]"], [["n", 4], ["2*n + 1", 4]]),
        (["image:f32[5,4]"], [[5, 4], [11, 4]]),
        (["f32[n=3..64,4]"], "holds only for sizes 3..32"),
        (["f32[40,4]"], "does not hold where axis 0 of 'a' has size 40"),
        (["f32[n,m]"], "fixes axis 1 of 'a' at 4"),
        (["f32[5,4]", "f32[9,4]"], "does not fit"),
        (["long[n,4]"], "takes 'a' as float32 with 2 axes"),
    ],
)
def test_an_axis_is_renamed_narrowed_or_fixed_but_never_widened(cli, specs, outcome):
    n = Dim("n", min=3, max=32)
    saved(captured(lambda self, a, b: a + b[1::2], *rows(6, 13), shapes=({0: n}, {0: 2 * n + 1})))
    result = cli("export", "m.pt2", "--verify", *(word for spec in specs for word in ("-i", spec)))
    if isinstance(outcome, str):
        assert result.returncode == 1 and outcome in result.stderr
    else:
        assert [axes(entry) for entry in onnx.load("m.onnx").graph.input] == outcome
        assert cli("verify", "m.pt2", "m.onnx").returncode == 0


@pytest.mark.parametrize("functional", [False, True])
def test_writes_to_buffers_and_inputs_are_never_dropped_silently(functional):
    def export(forward):
        program = captured(forward, X.clone(), level=nn.Buffer(torch.zeros(4)))
        return tsonnx.export(saved(program.run_decompositions({}) if functional else program))

    with pytest.raises(tsonnx.ExportError, match="`level`"):
        export(lambda self, x: x + self.level.add_(1))
    with pytest.warns(tsonnx.ExportWarning, match="x"):
        export(lambda self, x: x.mul_(2).sum())


def test_a_program_in_training_mode_is_exported_as_it_is_with_a_warning(cli):
    saved(torch.export.export(nn.Dropout(), (X,)))
    assert "training mode" in cli("export", "m.pt2").stderr
    assert cli("export", "m.pt2", "--mode", "preserve").stderr == ""
    assert cli("export", "m.pt2", "--mode", "eval").returncode == 1


def test_what_torch_export_cannot_save_is_taken_from_memory():
    model = module(lambda self, x: x.new_ones(math.ceil(x.size(0) / 4)).sum() + x.max(1).values)
    assert_right(tsonnx.export(captured(model)).model_proto, model, *rows(5, 9))


@torch.library.custom_op("programs::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    return x * 3


triple.register_fake(torch.empty_like)


def test_a_custom_operator_takes_a_symbolic_and_is_otherwise_refused_with_its_line(cli):
    def forward(self, x):
        return triple(x).cos()

    saved(captured(nn.Sequential(module(forward))))
    error = json.loads(cli("export", "m.pt2", "--json").stdout)["errors"][0]
    assert (error["op"], error["module_path"], error["file"]) == ("programs::triple", "0", __file__)
    assert (
        "triple(x).cos()" in error["source"] and "programs::triple" in cli("inspect", "m.pt2").stdout.splitlines()[-1]
    )
    symbolics = {"programs::triple": lambda g, x: g.op("Add", x, g.op("Add", x, x))}
    assert tsonnx.export("m.pt2", custom_symbolics=symbolics, verify=True).report.agrees
    with pytest.raises(tsonnx.ExportError, match="programs::triple is the first operator that diverges"):
        tsonnx.export("m.pt2", custom_symbolics={"programs::triple": lambda g, x: g.op("Add", x, x)}, verify=True)


@torch.library.custom_op("programs::bump", mutates_args=["x"])
def bump(x: torch.Tensor) -> torch.Tensor:
    return x.add_(1).sum()


bump.register_fake(lambda x: x.new_empty(()))


def test_an_unknown_operator_whose_result_is_unused_may_still_write(cli):
    saved(captured(lambda self, x: (y := x + 1, bump(y))[0]))
    assert "cannot export programs::bump" in cli("export", "m.pt2").stderr


@pytest.mark.parametrize("as_archive", [False, True])
def test_torch_onnx_ops_are_their_nodes(as_archive, cli):
    def forward(self, x, past, angles):
        turned = torch.onnx.ops.rotary_embedding(x, angles.cos(), angles.sin())
        return torch.onnx.ops.attention(turned, x, x, past_key=past, past_value=past, scale=0.3)[:3]

    args = torch.randn(2, 2, 3, 8), torch.randn(2, 2, 5, 8), torch.randn(2, 3, 4)
    if as_archive:
        assert cli("export", saved(captured(forward, *args, shapes=None)), "--opset", "23").returncode == 0
    else:
        tsonnx.export(module(forward), args, "m.onnx", opset_version=23)
    proto = onnx.load("m.onnx")
    assert [all_op_types(proto.graph).count(op) for op in ("Attention", "RotaryEmbedding")] == [1, 1]
    assert_right(proto, module(forward), args)
    with pytest.raises(tsonnx.ExportError, match="opset"):
        tsonnx.export(module(forward), args)


def test_torch_onnx_ops_symbolic_is_any_node():
    def forward(self, x):
        attributes = {"n": 2, "weights": [0.5, 1.5], "mode": "fast"}
        y = torch.onnx.ops.symbolic("my::One", (x, None, x), attributes, dtype=x.dtype, shape=x.shape, version=3)
        return torch.onnx.ops.symbolic_multi_out("my::Two", (y,), dtypes=[x.dtype, torch.int64], shapes=[x.shape, [2]])

    proto = tsonnx.export(captured(forward)).model_proto
    attributes = {entry.name: onnx.helper.get_attribute_value(entry) for entry in proto.graph.node[0].attribute}
    assert attributes == {"n": 2, "weights": [0.5, 1.5], "mode": b"fast"} and proto.opset_import[1].version == 3
    assert [axes(output) for output in proto.graph.output] == [["x_axis_0", 4], [2]]


def test_inspect_prints_inputs_that_export_takes(cli):
    saved(captured(nn.Linear(4, 2), shapes=({0: Dim("n", max=9)},)), "program")
    facts = json.loads(cli("inspect", "program", "--json").stdout)
    assert facts["inputs"] == ["input:float32[input_axis_0=0..9,4]"] and facts["operators"]["aten::linear"] == 1
    assert cli("export", "program", "-i", facts["inputs"][0], "--metadata", "labels=a=b, c").returncode == 0
    assert {entry.key: entry.value for entry in onnx.load("program.onnx").metadata_props}["labels"] == "a=b, c"


def test_without_a_file_the_result_keeps_the_weights_as_they_were():
    layer = nn.Linear(4, 600)
    expected, result = layer(X), tsonnx.export(layer, X, dynamo=True, external_data=True)
    layer.weight.data.zero_()
    result.save("m.onnx")
    torch.testing.assert_close(run(onnx.load("m.onnx"), input=X)[0], expected)
    assert Path("m.onnx.data").exists()


def test_a_torchscript_archive_is_taken_by_its_path():
    torch.jit.script(nn.ReLU()).save("scripted.pt2")
    torch.jit.trace(nn.ReLU(), X).save("traced.pt")
    assert tsonnx.export("scripted.pt2", X, "m.onnx", verify=True).report and tsonnx.verify(Path("traced.pt"), "m.onnx")
    assert all_op_types(tsonnx.export("traced.pt").model_proto.graph) == ["Relu"]


def in_record(suffix, change):
    return lambda path: rewrite(path, lambda name, contents: change(contents) if name.endswith(suffix) else contents)


def with_guard(text):
    return in_record("model.json", lambda contents: json.dumps(json.loads(contents) | {"guards_code": [text]}))


def with_records(*added, dropping="none"):
    def change(path):
        rewrite(path, lambda name, contents: None if dropping in name else contents)
        with zipfile.ZipFile(path, "a") as file:
            for name in added:
                file.writestr(f"m/{name}", "{}")

    return change


def flip_a_weight(path):
    data = bytearray(Path(path).read_bytes())
    data[data.index(zipfile.ZipFile(path).read("m/data/weights/weight_0"))] ^= 1
    Path(path).write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        (lambda path: Path(path).write_bytes(Path(path).read_bytes()[:2000]), "truncated"),
        (flip_a_weight, "fails its CRC"),
        (in_record("weight_0", lambda contents: contents[:-4]), "shorter than that tensor"),
        (in_record("weight_0", lambda contents: None), "is missing"),
        (in_record("model.json", lambda contents: contents[:500]), "damaged"),
        (in_record("model.json", lambda contents: contents.replace(b'"nodes"', b'"modes"')), "damaged"),
        (in_record("model.json", lambda contents: b"[" * 10**6 + b"]" * 10**6), "nested more than"),
        (in_record("model.json", lambda contents: contents.replace(b'"major": 8', b'"major": 9')), "a newer PyTorch"),
        (with_guard("(" * 10**5), "nested more than 200"),
        (with_guard("open('ran', 'w').close()"), "cannot check"),
        (with_records("models/other.json"), "several programs"),
        (with_records("data/aotinductor/model/x.so", dropping="models/"), "AOTInductor"),
    ],
)
def test_a_bad_archive_gets_a_clear_error(cli, damage, error):
    damage(saved(captured(nn.Linear(4, 2))))
    result = cli("export", "m.pt2")
    assert result.returncode == 1 and error in result.stderr
    assert [path.name for path in Path().iterdir()] == ["m.pt2"]


def test_one_of_several_programs_is_chosen_by_name(cli):
    programs = {"encoder": captured(nn.ReLU()), "decoder": captured(nn.Tanh())}
    torch.export.pt2_archive._package.package_pt2("m.pt2", exported_programs=programs)
    assert cli("export", "m.pt2", "--method", "decoder").returncode == 0
    assert all_op_types(onnx.load("m.onnx").graph) == ["Tanh"]
    assert all_op_types(tsonnx.export("m.pt2", method="encoder").model_proto.graph) == ["Relu"]


# Eager code that the recorder cannot follow.

ROWS = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}


def with_vmap(self, x):
    """The recorder follows no vmap that may draw random numbers."""
    positions = torch.arange(x.size(0))
    return (
        torch.vmap(torch.vmap(lambda q, k: k <= q, (None, 0)), (0, None), 0, "same")(positions, positions).float() @ x
    )


@pytest.mark.parametrize("forward", [branches, with_vmap])
def test_eager_code_goes_on_to_torch_export(forward, capfd):
    model = module(forward, layer=nn.Linear(4, 4))
    proto = tsonnx.export(model, X, verify=True, **ROWS).model_proto
    assert_right(proto, model, *rows(1, 3, 9))
    assert capfd.readouterr().err == "" and ("layer.bias" in names(proto.graph.initializer)) == (forward is branches)


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        (lambda self, x: sum(row * i for i, row in enumerate(x)), "axis 0 of 'x' has size 6"),
        (lambda self, x: branches(self, x) * (2 if x.size(0) == 1 else 3), "the program holds only where"),
        (lambda self, x: x * len(f"{x.size(0)}"), "beside the model"),
        (lambda self, x: x * len(x.numpy().nonzero()[0]), "it fails"),
    ],
)
def test_where_both_fail_the_error_gives_both_reasons(forward, reason, capfd):
    with pytest.raises(tsonnx.ExportError) as caught:
        tsonnx.export(module(forward, layer=nn.Linear(4, 4)), X, **ROWS)
    first, second = caught.value.diagnostics
    assert first.file == __file__ and "nor can torch.export" in second.reason and reason in second.reason
    assert capfd.readouterr().err == ""


SQUARE = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n", 1: "m"}}}


def causal(x):
    positions = torch.arange(x.size(1))
    return x * torch.vmap(torch.vmap(lambda q, k: k <= q, (None, 0)), (0, None), 0, "same")(positions, positions)


def test_axes_that_an_operator_makes_equal_still_broadcast():
    model = module(lambda self, x: causal(x))
    proto = tsonnx.export(model, (torch.randn(4, 4),), **SQUARE).model_proto
    assert_right(proto, model, *[(torch.randn(*shape),) for shape in [(6, 6), (1, 5), (5, 1)]])


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        (lambda self, x: causal(x.sum(0, keepdim=True)) * (2 if x.size(0) == x.size(1) else 3), "holds only where"),
        (lambda self, x: causal(x) + torch.arange(x.size(1)).sum() + torch.arange(x.size(0)).sum(), "beside the model"),
    ],
)
def test_a_program_that_relies_on_equal_axes_is_refused(forward, reason):
    with pytest.raises(tsonnx.ExportError, match=reason):
        tsonnx.export(module(forward), (torch.randn(4, 4),), **SQUARE)


def test_a_loop_that_never_ends_on_some_inputs_does_not_hang_the_export():
    model = module(lambda self, x: torch.while_loop(lambda a: a.sum() < 100, lambda a: (a.abs() * 2 + 1,), (x,))[0])
    assert_right(tsonnx.export(model, X, **ROWS).model_proto, model, *rows(1, 9))


def test_what_the_model_imports_while_it_is_recorded_keeps_no_patch():
    code = """if True:
        import torch, tsonnx
        def forward(x):
            return torch.cond(x.sum() > len(x), lambda a: a + 1, lambda a: a - 1, (x,))
        assert "If 1" in str(tsonnx.export(forward, torch.ones(3), verify=True))
        assert torch.compile(forward, backend="eager", fullgraph=True)(torch.ones(3)).sum() == 0"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_compiled_parts_export_as_the_plain_ones():
    doubled = torch.compile(lambda x: F.relu(x) * 2, backend="eager", fullgraph=True)
    model = module(lambda self, x: doubled(self.part(x)), part=torch.compile(nn.Linear(4, 2), backend="eager"))
    assert_right(tsonnx.export(model, X, **ROWS).model_proto, model, *rows(1, 9))


def test_keywords_that_hold_their_default_or_nothing_are_taken():
    empty = {
        "dynamic_shapes": (),
        "custom_translation_table": {},
        "dynamic_axes": {},
        "export_modules_as_functions": set(),
    }
    defaults = {"external_data": True, "verbose": None, "artifacts_dir": Path(), "dynamo": True, "opset_version": None}
    with open("m.onnx", "wb") as file:
        tsonnx.export(nn.ReLU(), (X,), file, kwargs={}, input_names=[], **empty, **defaults)
    assert all_op_types(onnx.load("m.onnx").graph) == ["Relu"]
