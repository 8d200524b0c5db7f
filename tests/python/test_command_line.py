import json
import os
import subprocess
from pathlib import Path
from typing import Optional

import onnx
import pytest
import torch
from torch import Tensor, nn

from support import axes, names

DOCS = Path(__file__).parents[2] / "docs"
X = torch.ones(2, 3)


class Kitchen(nn.Module):
    def forward(self, x: Tensor, parts: list[Tensor], named: dict[str, Tensor], bias: Optional[Tensor], k: int = 1):
        y = x * k + torch.cat(parts).sum() + named["left"]
        return y if bias is None else y + bias


def net():
    return nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2)).eval()


def test_export_with_a_dynamic_axis_and_verify(cli):
    torch.jit.script(net()).save("model.pt")
    result = cli(
        "export", "model.pt", "-o", "out.onnx", "--input", "x:f32[batch=2,3]", "--output-name", "y", "--verify"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "batch=1" in result.stdout and "y: largest error" in result.stdout
    assert axes(onnx.load("out.onnx").graph.output[0]) == ["batch", 2]
    assert cli("verify", "model.pt", "out.onnx").returncode == 0


def test_a_traced_archive_needs_no_inputs_and_dumps_its_stages(cli):
    torch.jit.trace(net(), X).save("modèle.pt")
    facts = json.loads(cli("export", "modèle.pt", "--json", "--dump", "stages").stdout)
    assert (facts["ok"], facts["file"], facts["inputs"][0]["type"]) == (True, "modèle.onnx", "float32[2, 3]")
    assert "Relu" in Path("stages/00-lowering.txt").read_text()


@pytest.mark.parametrize(
    ("parts", "bias", "inputs"),
    [
        ("tuple(float[2], float[3])", "None", ["x", "parts_0", "parts_1", "left", "k"]),
        ("list[float[m]]", "optional[float[3]]", ["x", "parts", "left", "bias", "k"]),
    ],
)
def test_containers_optionals_and_numbers(cli, parts, bias, inputs):
    torch.jit.script(Kitchen()).save("model.pt")
    specs = ["?x3", parts, "dict(left: float[3])", bias, "int=3"]
    result = cli("export", "model.pt", "--verify", *(word for spec in specs for word in ("-i", spec)))
    assert (result.returncode, result.stderr) == (0, "")
    assert names(onnx.load("model.onnx").graph.input) == inputs


def test_verify_finds_the_layer_with_other_weights(cli):
    model = net()
    torch.jit.trace(model, X).save("model.pt")
    cli("export", "model.pt")
    model[2].bias.data += 1
    torch.jit.trace(model, X).save("model.pt")
    result = cli("verify", "model.pt", "model.onnx", "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["errors"][0]["module_path"] == "2"


def test_verifying_without_onnx_runtime_says_so(cli):
    torch.jit.trace(net(), X).save("model.pt")
    result = cli("export", "model.pt", "--verify", env=os.environ | {"TSONNX_ONNXRUNTIME": "./absent.so"})
    assert result.returncode == 1 and "without ONNX Runtime" in result.stderr


def test_inspect_gives_an_input_line_that_works(cli):
    torch.jit.trace(net(), X).save("model.pt")
    facts = json.loads(cli("inspect", "model.pt", "--json").stdout)
    assert (facts["operators"], facts["unsupported"]) == ({"aten::linear": 2, "aten::relu": 1}, [])
    assert facts["parameters"][0] == {"name": "0.weight", "type": "float32[4,3]"}
    assert cli("export", "model.pt", "--input", *facts["inputs"]).returncode == 0


def test_inspect_names_what_is_unsupported(cli):
    torch.jit.trace(lambda x: torch.linalg.eigvals(x), torch.eye(2)).save("model.pt")
    assert "never taken: aten::linalg_eigvals" in cli("inspect", "model.pt").stdout


def test_operators_from_a_library(cli):
    import torchvision

    torch.jit.trace(lambda b, s: torchvision.ops.nms(b, s, 0.5), (torch.rand(5, 4), torch.rand(5))).save("model.pt")
    assert "--load-library" in cli("export", "model.pt").stderr
    libraries = [f"--load-library={path}" for path in Path(torchvision.__file__).parent.glob("_C*.so")]
    assert cli("export", "model.pt", "-i", "[n,4]", "-i", "[n]", *libraries).returncode == 0


def test_every_command_prints_json(cli):
    torch.jit.trace(net(), X).save("model.pt")
    for words in ["export", "model.pt"], ["verify", "model.pt", "model.onnx"], ["inspect", "model.pt"], ["ops"]:
        facts = json.loads(cli(*words, "--json").stdout)
        assert (facts["ok"], facts["errors"], facts["warnings"]) == (True, [], [])


def test_verify_skips_the_sizes_that_pytorch_rejects_and_keeps_indices_in_range(cli):
    class Pairs(nn.Module):
        def forward(self, x, index):
            return x.view(-1, 2).sum() + x[index]

    torch.jit.script(Pairs()).save("model.pt")
    facts = json.loads(cli("export", "model.pt", "-i", "[n=4]", "-i", "long[3]", "--verify", "--json").stdout)
    assert (facts["verify"]["trials"], facts["verify"]["skipped"]) == (["n=4", "n=8"], ["n=1", "n=7"])


def test_the_table_of_operators_is_current(cli):
    assert cli("ops").stdout == (DOCS / "operators.md").read_text(), "run: ./dev run tsonnx ops > docs/operators.md"


@pytest.mark.parametrize("words", [[], ["export"], ["convert", "model.pt"], ["export", "model.pt", "--opset", "new"]])
def test_wrong_usage_exits_with_2(cli, words):
    assert cli(*words).returncode == 2


def test_default_names_drop_only_an_archive_suffix(cli):
    for name in "net_0.5", "net_0.75", "net.v2.pt":
        torch.jit.trace(net(), X).save(name)
        assert cli("export", name).returncode == 0
    assert sorted(map(str, Path().glob("*.onnx"))) == ["net.v2.onnx", "net_0.5.onnx", "net_0.75.onnx"]


class Guarded(nn.Module):
    def __init__(self):
        super().__init__()
        self.vocabulary, self.tables = "secret/words.txt", {"secret/table": torch.rand(3)}

    def forward(self, x):
        if x.size(0) > 4:
            raise ValueError(f"too long for {self.vocabulary}")
        return x + self.tables["secret/table"]


@pytest.mark.parametrize("frozen", [False, True])
def test_assumptions_are_printed_and_their_text_stays_out_of_the_file(cli, frozen):
    model = torch.jit.script(Guarded().eval())
    (torch.jit.freeze(model) if frozen else model).save("model.pt")
    printed = cli("export", "model.pt", "-i", "[n,3]", "--verify").stdout
    assert "assumption: " in printed and "too long for secret/words.txt" in printed and "traced" not in printed
    assert b"secret" not in Path("model.onnx").read_bytes()


def test_a_traced_archive_is_verified_only_against_what_it_holds(cli):
    torch.jit.trace(net(), X).save("model.pt")
    for words in ["export", "model.pt", "--verify"], ["verify", "model.pt", "model.onnx"]:
        assert "verified only against what it holds" in cli(*words).stdout


def test_the_file_alone_goes_to_the_standard_output(cli):
    torch.jit.script(nn.Linear(4, 2)).save("linear.pt")
    assert cli("export", "linear.pt", "-i", "1,4").returncode == 0
    piped = subprocess.check_output(["tsonnx", "export", "linear.pt", "-i", "1,4", "-o", "/dev/stdout"])
    assert piped == Path("linear.onnx").read_bytes()


def test_a_dump_replaces_only_an_earlier_dump(cli):
    torch.jit.script(nn.Linear(4, 2)).save("linear.pt")
    for folder, words in ("fresh", ["--no-optimize"]), ("used", []), ("used", ["--no-optimize"]):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "99-notes.txt").write_text("mine")
        assert cli("export", "linear.pt", "-i", "1,4", "--dump", folder, *words).returncode == 0
    used, fresh = ({path.name for path in Path(folder).iterdir()} for folder in ("used", "fresh"))
    assert used == fresh and "99-notes.txt" in used
