from collections.abc import Callable

import pytest
import torch
from torch import Tensor

from support import exported, module, run

prims = torch.ops.prims

PROGRAMS: dict[str, Callable[[Tensor], Tensor]] = {
    "cbrt": lambda x: prims.cbrt(x),
    "div_of_floats": lambda x: prims.div(x, x + 9),
    "div_of_integers": lambda x: prims.div((x * 9).long(), (x + 9).long()),
    "sum": lambda x: prims.sum(x, [0]),
    "prod": lambda x: prims.prod(x, [1]),
    "amax": lambda x: prims.amax(x, [0, 1]),
    "amin": lambda x: prims.amin(x, [1]),
    "var": lambda x: prims.var(x, [1], 0.0),
    "where": lambda x: prims.where(prims.gt(x, -x), x, prims.exp(x)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_primitive_matches_torch(name: str) -> None:
    program = PROGRAMS[name]
    model = module(lambda self, x: program(x))
    proto = exported(model, (torch.randn(2, 3),), input_names=["x"], dynamic_axes={"x": [0, 1]})
    x = torch.randn(4, 5)
    torch.testing.assert_close(run(proto, x=x), [program(x)])
