"""nn.RNN, nn.GRU and nn.LSTM through their own Python code, traced and scripted."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import tsonnx


class Packed(nn.Module):
    def __init__(self, layers: nn.RNNBase) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.layers(packed)[0], batch_first=True, padding_value=-1.0, total_length=x.size(1))


@pytest.mark.parametrize("scripted", [False, True])
@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_unsorted_sequences_need_no_packing(kind: type[nn.RNN], scripted: bool, tmp_path: Path) -> None:
    model = Packed(kind(2, 3, num_layers=2, bidirectional=True)).eval()
    path = tmp_path / "model.onnx"
    tsonnx.export(
        torch.jit.script(model) if scripted else model,
        (torch.randn(2, 4, 2), torch.tensor([2, 4])),
        path,
        input_names=["x", "lengths"],
        dynamic_axes={"x": {0: "batch", 1: "time"}, "lengths": {0: "batch"}},
    )

    ops = [node.op_type for node in onnx.load(path).graph.node]
    assert ops.count(kind.__name__) == 2
    assert "NonZero" not in ops
    x, lengths = torch.randn(3, 7, 2), torch.tensor([3, 6, 1])
    results = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy(), "lengths": lengths.numpy()})
    for result, expected in zip(results, model(x, lengths), strict=True):
        np.testing.assert_allclose(result, expected.detach(), atol=1e-5)


@pytest.mark.parametrize("scripted", [False, True])
def test_unbatched_input(scripted: bool, tmp_path: Path) -> None:
    class Last(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.lstm = nn.LSTM(2, 3, bias=False)

        def forward(self, x: Tensor) -> Tensor:
            cell: Tensor = self.lstm(x)[1][1]
            return cell

    model, path, x = Last().eval(), tmp_path / "model.onnx", torch.randn(6, 2)
    exported = torch.jit.script(model) if scripted else model
    tsonnx.export(exported, (x[:2],), path, input_names=["x"], dynamic_axes={"x": [0]})
    (result,) = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy()})
    np.testing.assert_allclose(result, model(x).detach(), atol=1e-5)
