"""The prims:: forms of the views and factories, whose schemas exist only once torch._prims is imported."""

from collections.abc import Callable

import pytest
import torch
import torch._prims
from torch import Tensor

from support import exported, run

prims = torch.ops.prims

PROGRAMS: dict[str, Callable[[Tensor], Tensor]] = {
    "broadcast_in_dim": lambda x: prims.broadcast_in_dim(x, [2, 5, 3, 4], [0, 2, 3]),
    "cat": lambda x: prims.cat([x, x], 1),
    "collapse": lambda x: prims.collapse(x, 0, 1),
    "collapse_view": lambda x: prims.collapse_view(x, 1, 2),
    "convert_element_type": lambda x: prims.convert_element_type(x, torch.float64),
    "copy_strided": lambda x: prims.copy_strided(x, [1, 2, 6]),
    "fill": lambda x: prims.fill(x, 2),
    "reshape": lambda x: prims.reshape(x, [4, 6]),
    "rev": lambda x: prims.rev(x, [0, 2]),
    "split_dim": lambda x: prims.split_dim(x, 2, 2),
    "squeeze": lambda x: prims.squeeze(x[:1], [0]),
    "transpose": lambda x: prims.transpose(x, [2, 0, 1]),
    "view_of": lambda x: prims.view_of(x),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_pytorch(name: str) -> None:
    x = torch.arange(24.0).view(2, 3, 4)
    assert f"prims::{name}(" in str(torch.jit.trace(PROGRAMS[name], x).graph)
    (result,) = run(exported(PROGRAMS[name], (x,), input_names=["x"]), x=x)
    torch.testing.assert_close(result, PROGRAMS[name](x))


def factories(x: Tensor) -> list[Tensor]:
    return [
        torch.ops.prims.full([4], 3, dtype=torch.int32, device=x.device, requires_grad=False),
        torch.ops.prims.full_like(x, 3, dtype=torch.int32, device=x.device, requires_grad=False),
        torch.ops.prims.iota(4, start=2, step=3, dtype=torch.int32, device=x.device, requires_grad=False),
    ]


def test_factories_match_pytorch() -> None:
    x = torch.zeros(2, 3)
    proto = exported(torch.jit.script(factories), (x,), input_names=["x"])  # a trace cannot record their device
    torch.testing.assert_close(run(proto, x=x), factories(x))
