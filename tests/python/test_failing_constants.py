"""What PyTorch raises on, with constants alone, in a path that is not taken."""

import pytest
import torch

from support import exported, run

W = "torch.arange(6.).view(3, 2)"
FAILING = [
    f"torch.embedding({W}, torch.tensor([9]))",
    "torch.embedding(torch.ones(300, 2) * 2, torch.arange(400))",
    f"{W}[torch.tensor([0, 7]), torch.tensor([0, 1])]",
    f"{W}[7]",
    f"{W}.gather(0, torch.tensor([[5, 0]]))",
    f"{W}.take(torch.tensor([6]))",
    f"{W}.index_select(1, torch.tensor([2]))",
    f"{W}.scatter(0, torch.tensor([[5, 0]]), 1.)",
    f"{W}.index_add(0, torch.tensor([4]), torch.ones(1, 2))",
    f"{W}.index_put([torch.tensor([4])], torch.ones(2))",
    f"torch.nn.functional.nll_loss({W}, torch.tensor([0, 1, 5]))",
    "torch.nn.functional.one_hot(torch.tensor([7]), 3)",
    "torch.tensor([4]) // torch.tensor([0])",
    "torch.tensor([4]) % 0",
    "torch.div(x.long(), 0, rounding_mode='trunc')",
    "x.long() // 0",
    "x.int() % 0",
    "torch.tensor(x.size(0) // 0)",
    "torch.tensor([1, 0, 1]).nonzero().view(5)",
    "torch.tensor([1, 0, 1]).nonzero()[4]",
    "torch.tensor([1, 0, 1]).nonzero() + torch.ones(3, 1)",
    "torch.bincount(torch.tensor([-3, 1]))",
    "torch.ones(2).repeat_interleave(torch.tensor([-4, 1]))",
    "torch.ones(0).argmax()",
    "torch.ones(2).topk(3)[0]",
    "torch.ones(2).kthvalue(3)[0]",
    "torch.ones(2) + torch.ones(3)",
    "torch.ones(2).view(3)",
    "torch.ones(2).expand(3)",
    "torch.ones(2, 3) @ torch.ones(2, 3)",
    "torch.cat([torch.ones(2, 3), torch.ones(2, 4)])",
    "torch.inverse(torch.zeros(2, 2))",
    "torch.ops.aten.max_unpool2d(torch.ones(1, 1, 1), torch.tensor([[[9]]]), [2, 2])",
]


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("path", ["if x.size(0) > 5", "for _ in range(x.size(0) - 5)"])
@pytest.mark.parametrize("failing", FAILING)
def test_the_other_paths_are_right(failing, path, optimize):
    model = torch.jit.CompilationUnit(f"def f(x):\n {path}:\n  x = x + ({failing}).sum()\n return x * 2\n").f
    x = torch.rand(3)
    proto = exported(model, x, dynamic_axes={"x": [0]}, optimize=optimize)
    torch.testing.assert_close(run(proto, x=x)[0], x * 2)
