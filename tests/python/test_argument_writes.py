import pytest
import torch

import tsonnx
from support import exported, script

T = torch.ones(4, 3)


def holding(annotation, body):
    return script(body.replace("; ", "\n"), f"x, held: {annotation}")


@pytest.mark.parametrize(
    ("annotation", "example", "body"),
    [
        ("Tensor", T, "held[0] = x; return held[-1]"),
        ("Tensor", T, "held.add_(x); return held[:2]"),
        ("Tensor", T, "held.t_(); return x + 1"),
        ("Tensor", T, "(held if bool(x.sum() > 0) else x + 1).add_(1); return x * 2"),
        ("Optional[Tensor]", T, "if held is not None:;  held.add_(x); return x * 2"),
        ("Tuple[Tensor, Tensor]", (T, T + 1), "held[1].add_(x); return held[0]"),
        ("List[Tensor]", [T], "held[0].add_(x); return x * 2"),
        ("List[Tensor]", [T], "held.append(x); return held[0]"),
        ("List[Tensor]", [T], "held[0] = x; return x * 2"),
        ("List[Tensor]", [T], "if bool(x.sum() > 0):;  held.append(held[0]); return x * 2"),
        ("List[int]", [1], "held.append(2); return x * 2"),
        ("Dict[str, Tensor]", {"held_a": T}, "held['held_a'].add_(x); return x * 2"),
        ("Dict[str, Tensor]", {"a": T}, "held['b'] = x; return x * 2"),
    ],
)
def test_a_write_that_the_outputs_do_not_show_is_named(annotation, example, body):
    with pytest.warns(tsonnx.ExportWarning, match="writes to its input `held"):
        exported(holding(annotation, body), (torch.ones(3), example))


@pytest.mark.parametrize(
    ("annotation", "example", "body"),
    [
        ("Tensor", T, "held[0] = x; return x, held"),
        ("Tensor", T, "held.add_(x); return held.clone()"),
        ("Optional[Tensor]", T, "if held is not None:;  held.add_(x); return held"),
        ("List[Tensor]", [T], "held.append(x); return held"),
        ("List[Tensor]", [T, T + 1], "return held[int(x.sum())]"),
        ("Dict[str, Tensor]", {"a": T}, "held['a'].add_(x); held['b'] = x; return held"),
    ],
)
def test_a_write_that_they_show_is_no_warning(annotation, example, body):
    exported(holding(annotation, body), (torch.ones(3), example))
