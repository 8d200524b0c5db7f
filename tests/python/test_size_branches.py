"""A trace keeps one side of a branch on a dynamic size. It warns unless the other side gives the same results."""

import runpy
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torchvision
import transformers

import tsonnx
from support import module

X = torch.arange(9.0).view(3, 3)


def installed(body):
    path = Path("site-packages/vendor.py").absolute()
    path.parent.mkdir()
    path.write_text(f"def forward(x, mask=None):\n    {body}\n")
    return runpy.run_path(str(path), {"F": F})["forward"]


def export(model, example=X, axes=None, **options):
    dynamic_axes = {"x": axes or {0: "n"}}
    return tsonnx.export(model, example, "model.onnx", input_names=["x"], dynamic_axes=dynamic_axes, **options)


@pytest.mark.parametrize(
    ("forward", "where"),
    [
        (lambda x: x + 1 if x.size(0) > 1 else x - 1, "n=1"),
        (lambda x: x * torch.as_tensor(x.size(0) > 1).item(), "n=1"),
        (lambda x: x * min(4, x.size(0)), "n=2|n=5"),
        (lambda x: x[:4] if x.size(0) >= 4 else x, "n=5"),
        (lambda x: x if x.size(0) < 100 else -x, "n=100"),
        (lambda x: x if x.size(0) < 10 or x.size(0) < 20 else -x, "n=20"),
        (lambda x: x.sum() if x.size(0) > 0 else x.sum() + 1, "n=0"),
        (lambda x: x if x.size(0) / 2 < 5.5 else -x, "n=11"),
        (lambda x: x if x.t().is_contiguous() else -x, "n=1"),
        (lambda x: x if x.t().clone()[:, :3].is_contiguous() else -x, "n=1"),
        (lambda x: x if x.t().contiguous()[:, :3].is_contiguous() else -x, "n=4"),
        (lambda x: x * len(x.chunk(3)), "n=2|n=4"),
        (lambda x: x * len(x.unsafe_chunk(2)), "n=1"),
        (lambda x: x * len(torch.ops.aten.chunk(x, 2)), "n=1"),
        (lambda x: x.chunk(3)[-1] * 2, "n=2|n=4"),
        (lambda x: x * 2 ** (5 - x.size(0)), "n=6"),
        (lambda x: x * x.size(1) ** (5 - x.size(0)), "n=6"),
    ],
)
def test_a_side_that_differs_warns_and_fails_to_verify(forward, where):
    with pytest.warns(tsonnx.ExportWarning, match=f"(wrong|fails to run) at ({where})"):
        assert [warning.line for warning in export(forward).warnings] == [forward.__code__.co_firstlineno]
    with pytest.warns(tsonnx.ExportWarning), pytest.raises(tsonnx.ExportError, match=f"at ({where})"):
        export(forward, verify=True)


def test_a_side_that_takes_two_axes_to_reach():
    with pytest.warns(tsonnx.ExportWarning, match="wrong at m=9, n=9"):
        export(lambda x: -x if (x.size(0) > 8) & (x.size(1) > 8) else x, axes={0: "n", 1: "m"})


@pytest.mark.parametrize(
    ("forward", "why"),
    [
        (lambda x: x if x.size(0) < 5000 else -x, "n=8192, where the file is untested"),
        (lambda x: x if torch.arange(x.size(0)).sum() > 1 else -x, "cannot tell"),
    ],
)
def test_a_side_that_cannot_be_tested_warns(forward, why):
    with pytest.warns(tsonnx.ExportWarning, match=why):
        export(forward)


def test_a_size_that_is_too_involved_for_an_expression():
    def forward(x):
        for _ in range(6):
            x = F.max_pool1d(F.pad(x, (1, 0))[:, :-1] + x, 3, 1)
        return x if x.size(1) < 25 else -x

    with pytest.warns(tsonnx.ExportWarning, match="wrong at n=37"):
        export(forward, torch.ones(1, 30), {1: "n"})


def test_a_package_that_pads_a_short_mask_is_only_an_assumption():
    pad = installed("return x * (F.pad(mask, (0, x.size(0) - mask.size(0))) if x.size(0) > mask.size(0) else mask)")
    axes = {"x": {0: "n"}, "mask": {0: "m"}}
    result = tsonnx.export(pad, (torch.ones(5), torch.ones(5)), "model.onnx", dynamic_axes=axes)
    assert "does not run at" in result.assumptions[0].reason


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x + 1 if x.is_contiguous() else x,
        lambda x: x.t() + 1 if x.t().is_contiguous() else x.t().contiguous() + 1,
        lambda x: torch.sub(*x.repeat(2, 1).chunk(2)),
    ],
)
def test_a_layout_or_a_number_of_chunks_that_makes_no_difference(forward):
    assert not export(forward, verify=True).warnings


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "use", [lambda y: y if y.is_contiguous() else y.contiguous(), lambda y: torch.cat([c * 2 for c in y.chunk(2)])]
)
def test_a_layout_or_chunks_of_a_selection_are_not_refused(use):
    assert set(export(lambda x: use((x > -9).nonzero()), verify=True).max_errors.values()) == {0}


def test_fewer_chunks_are_not_excused_as_axes_that_do_not_fit():
    def forward(x):
        return x[: x.size(0) - x.size(1)].chunk(2)[-1].sum()

    with pytest.warns(tsonnx.ExportWarning, match="fails to run"):
        export(forward, torch.ones(7, 3), axes=[0, 1])


def test_an_asserted_layout_is_no_branch():
    def forward(x):
        assert x[:, :1].contiguous()[1:].is_contiguous()
        return x + 1

    result = export(forward)
    assert not result.warnings and not result.assumptions


def test_a_shortcut_is_only_an_assumption():
    result = export(lambda x: x.mean(0) if x.size(0) > 1 else x[0])
    assert not result.warnings and "no size tried shows a difference" in result.assumptions[0].reason


def test_an_installed_package_is_held_to_the_same():
    with pytest.warns(tsonnx.ExportWarning, match=r"(?s)wrong at n=1.*vendor\.py:2"):
        export(installed("return x if x.size(0) > 1 else -x"))


def test_a_branch_inside_torch_nn_functional_is_seen():
    def forward(x):  # it takes a variance of one column for that of each row
        return F.gaussian_nll_loss(x, x * 2, x[:, :1] + 1, reduction="none")

    assert any("branches on a dynamic size" in a.reason for a in export(forward, axes={1: "m"}).assumptions)


def test_swin_stops_shifting_where_one_window_covers_the_image():
    model = torchvision.models.swin_transformer.ShiftedWindowAttention(4, [4, 4], [2, 2], 1)
    with pytest.warns(tsonnx.ExportWarning, match="wrong at height=4"):
        export(model, torch.randn(1, 8, 8, 4), {1: "height"})


@pytest.mark.parametrize("length", [1, 5])
def test_a_decoders_shortcut_for_one_token_does_not_warn(length):
    config = transformers.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    model = module(lambda self, x: self.net(inputs_embeds=x, use_cache=False)[0], net=transformers.GPT2Model(config))
    assert not export(model, torch.randn(1, length, 8), {1: "length"}, verify=True).warnings
