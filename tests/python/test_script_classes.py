"""Instances of script classes as arguments and results, and modules that PyTorch has optimised."""

import warnings

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import tsonnx
from support import assert_right, exported, names, run


class Boxes:
    def __init__(self, corners: Tensor, scores: Tensor):
        self.scores = scores
        self.corners = corners

    def areas(self) -> Tensor:
        return (self.corners[:, 2:] - self.corners[:, :2]).prod(1)


class Best(nn.Module):
    def forward(self, boxes: Boxes) -> tuple[Boxes, Tensor]:
        kept = boxes.scores > 0.5
        return Boxes(boxes.corners[kept], boxes.scores[kept]), boxes.areas()


def some_boxes(count):
    return Boxes(torch.rand(count, 4), torch.rand(count))


def assert_picks_the_best(proto):
    boxes = some_boxes(9)
    best, areas = Best()(boxes)
    torch.testing.assert_close(run(proto, **vars(boxes)), [best.scores, best.corners, areas])


def test_an_instance_is_its_fields():
    axes = {"scores": {0: "n"}, "corners": {0: "n"}}
    proto = exported(torch.jit.script(Best().eval()), (some_boxes(3),), dynamic_axes=axes, verify=True)
    assert names(proto.graph.input) == ["scores", "corners"]
    assert_picks_the_best(proto)


def test_the_command_line_takes_the_fields_in_any_order(cli):
    torch.jit.script(Best().eval()).save("best.pt")
    assert "dict(scores:float32[SIZES],corners:float32[SIZES])" in cli("inspect", "best.pt").stdout
    done = cli("export", "best.pt", "-i", "dict(corners:float32[n,4], scores:float32[n])", "--verify")
    assert done.returncode == 0, done.stderr
    assert_picks_the_best(onnx.load("best.onnx"))
    assert "does not fit its type" in cli("export", "best.pt", "-i", "dict(corners:float32[n,4])").stderr


def test_instances_inside_containers():
    def halved(groups: list[Boxes], extra: Boxes | None = None) -> list[Boxes]:
        assert extra is None
        return [Boxes(boxes.corners / 2, boxes.areas()) for boxes in groups]

    groups = [some_boxes(2), some_boxes(3)]
    proto = exported(torch.jit.script(halved), (groups,), input_names=list("abcd"), verify=True)
    fields = [field for boxes in groups for field in vars(boxes).values()]
    expected = [field for boxes in halved(groups) for field in vars(boxes).values()]
    torch.testing.assert_close(run(proto, **dict(zip("abcd", fields, strict=True))), expected)


def test_a_write_to_a_field_of_an_argument_is_not_dropped_silently():
    def rescored(boxes: Boxes) -> Boxes:
        boxes.scores = boxes.areas()
        return boxes

    def only_corners(boxes: Boxes) -> Tensor:
        return rescored(boxes).corners + 1

    with pytest.warns(tsonnx.ExportWarning, match="writes to its input `boxes`"):
        exported(torch.jit.script(only_corners), (some_boxes(3),))
    with warnings.catch_warnings():
        warnings.simplefilter("error", tsonnx.ExportWarning)
        exported(torch.jit.script(rescored), (some_boxes(3),), verify=True)


def test_an_instance_that_holds_itself_is_an_error():
    boxes = some_boxes(3)
    boxes.scores = boxes
    with pytest.raises(RecursionError):
        exported(torch.jit.script(Best().eval()), (boxes,))


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Hardswish())
        self.grouped = nn.Conv2d(4, 4, 3, padding=1, groups=2, bias=False)
        self.gate = nn.Conv2d(4, 4, 1)
        self.volume = nn.Conv3d(1, 2, 2)

    def forward(self, x):
        y = self.stem(x * 9)
        gate = F.hardsigmoid(self.gate(F.adaptive_avg_pool2d(y, 1)))
        z = F.relu6(gate * self.grouped(y) * 5.0 + y)
        return z, self.gate(y).clamp(-0.5, 0.3), self.volume(y.unsqueeze(1)).relu()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="the optimiser then leaves convolutions alone")
def test_a_module_after_optimize_for_inference(cli):
    model = Gated().eval()
    optimised = torch.jit.optimize_for_inference(torch.jit.script(model))
    assert "prim::mkldnn_convolution" in str(optimised.graph)
    proto = exported(optimised, torch.randn(2, 3, 8, 8), dynamic_axes={"x": {0: "n", 2: "height"}}, verify=True)
    assert_right(proto, model, torch.randn(1, 3, 6, 8), torch.randn(3, 3, 11, 8))
    assert "prim::mkldnn_convolution" in str(optimised.graph)

    optimised.save("optimised.pt")
    assert "saved after optimize_for_inference" in cli("inspect", "optimised.pt").stderr
