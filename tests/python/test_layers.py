"""Layers whose operators only PyTorch's Python code records."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from support import exported, module, run


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_chunked_linear_cross_entropy(reduction: str) -> None:
    def forward(self: nn.Module, x: Tensor, target: Tensor) -> Tensor:
        options = nn.LinearCrossEntropyOptions(batch_chunk_size=2)
        return F.linear_cross_entropy(x, weight, target, reduction=reduction, ignore_index=1, options=options)

    weight, model = torch.randn(5, 4), module(forward)
    proto = exported(model, (torch.randn(3, 4), torch.tensor([0, 1, 4])), dynamic_axes={"x": [0], "target": [0]})
    x, target = torch.randn(7, 4), torch.randint(5, (7,))
    torch.testing.assert_close(run(proto, x=x, target=target)[0], model(x, target))


def test_embedding_with_a_largest_norm() -> None:
    def forward(self: nn.Module, table: Tensor, ids: Tensor) -> Tensor:
        return F.embedding(ids, table * 2, max_norm=1.0)

    table, ids, model = torch.randn(5, 4), torch.tensor([0, 3, 3]), module(forward)
    proto = exported(model, (table, ids))
    torch.testing.assert_close(run(proto, table=table, ids=ids)[0], model(table, ids))
