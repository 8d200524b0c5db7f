"""A branch on a size or on contents gives a file that is right on both sides, with an If only where they differ."""

import logging
import sys

import onnx
import pytest
import torch
import torch.nn.functional as F
import torchvision
import transformers
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import tsonnx
from support import all_op_types, assert_right, module, run

X = torch.arange(9.0).view(3, 3)


def export(model, example=X, axes=None, **options):
    result = tsonnx.export(
        model, example, "model.onnx", input_names=["x"], dynamic_axes={"x": axes or {0: "n"}}, **options
    )
    return result, onnx.load("model.onnx")


def rows(*counts):
    return [torch.randn(count, 3) for count in counts]


def ifs(proto):
    return all_op_types(proto.graph).count("If")


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x + 1 if x.size(0) > 1 else x - 1,
        lambda x: x * (x.size(0) > 1),
        lambda x: x[:4] * 2 if x.size(0) >= 4 else x,
        lambda x: x if x.size(0) < 10 or x.size(0) < 20 else -x,
        lambda x: x if x.size(0) < 5000 else -x,
        lambda x: x if x.size(0) != 777 else -x,
        lambda x: x.sum() if x.size(0) > 0 else x.sum() + 1,
        lambda x: x if x.size(0) / 2 < 5.5 else -x,
        lambda x: x if x.size(0) % 2 else F.pad(x, (0, 0, 0, 1)),
        lambda x: x if x.t().is_contiguous() else -x,
        lambda x: x * len(x.chunk(3)),
        lambda x: x.chunk(3)[-1] * 2,
        lambda x: x[:-1].chunk(2)[0] * 2,
        lambda x: x * 2 ** (5 - min(x.size(0), 30)),
        lambda x: x * x.squeeze(0).dim(),
        lambda x: x if torch.arange(x.size(0)).sum() > 1 else -x,
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x * x.equal(x.abs()),
        lambda x: x if x[x > 1].numel() > 0 else -x,
        lambda x: x * (3 if (x > 0).sum().item() > 4 else 5),
        lambda x: x[x.sum() > 0].sum(0),
    ],
)
def test_sides_that_differ_are_both_in_the_file(forward):
    result, proto = export(forward, verify=True)
    assert not result.warnings and ifs(proto) >= 1
    assert_right(proto, forward, X, -X, *rows(0, 1, 2, 4, 5, 6, 11, 19, 20, 777, 5000))


def test_a_side_that_takes_two_axes_to_reach():
    forward = lambda x: -x if (x.size(0) > 8) & (x.size(1) > 8) else x  # noqa: E731
    assert_right(
        export(forward, axes={0: "n", 1: "m"})[1], forward, X, *(torch.ones(n, m) for n in (3, 9) for m in (3, 9))
    )


def test_a_size_that_is_too_involved_for_an_expression():
    def forward(x):
        for _ in range(6):
            x = F.max_pool1d(F.pad(x, (1, 0))[:, :-1] + x, 3, 1)
        return x if x.size(1) < 25 else -x

    assert_right(export(forward, torch.ones(1, 30), {1: "n"})[1], forward, torch.rand(1, 36), torch.rand(1, 37))


def logs_in_each_layer(x):
    for _ in range(24):
        x = x.sin()
        if x.isnan().any():
            logging.getLogger().debug("NaN in %s", "a layer")
    return x


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x.t() + 1 if x.t().is_contiguous() else x.t().contiguous() + 1,
        lambda x: torch.sub(*x.repeat(2, 1).chunk(2)),
        lambda x: x * x.size(0) if x.size(0) != 1 else x * 1,
        lambda x: x + (x.size(0) if x.numel() else 0),
        lambda x: x + 1 if x.size(0) > 4 or x.size(0) < 9 else x,
        lambda x: (x.sin() if x.size(0) > 7 else None, x * 2)[1],
        logs_in_each_layer,
    ],
)
def test_sides_that_are_one_program_need_no_if(forward):
    result, proto = export(forward)
    assert not result.warnings and ifs(proto) == 0
    assert_right(proto, forward, *rows(1, 3, 8))


def test_equal_guards_count_once():
    calls = []

    def forward(x):
        calls.append(None)
        for _ in range(20):
            x = x.sin() if x.size(0) > 4 else x.cos()
        return x

    proto = export(forward)[1]
    assert ifs(proto) == 1 and len(calls) == 3  # two recordings, and the self-check
    assert_right(proto, forward, *rows(4, 5))


def test_what_comes_before_the_guard_and_the_weights_are_shared():
    def forward(self, x):
        x = self.first(x)
        return self.second(x.sin()).relu() if x.sum() > 0 else self.second(x)

    proto = export(module(forward, first=torch.nn.Linear(3, 64), second=torch.nn.Linear(64, 64)))[1]
    assert all_op_types(proto.graph).count("Gemm") == 3
    assert [list(tensor.dims) for tensor in proto.graph.initializer].count([64, 64]) == 1


def test_what_both_sides_end_with_is_in_the_file_once():
    def forward(self, x):
        for block in self.blocks:
            if x.abs().max() > 1:
                x = x / 4
            x = block(x)[:, :, 1:] + x.size(2)
        return x.sin().cos().relu() * 2

    blocks = [torch.nn.Sequential(torch.nn.Conv1d(3, 3, 1), torch.nn.BatchNorm1d(3), torch.nn.Tanh()) for _ in range(2)]
    model = module(forward, blocks=torch.nn.ModuleList(blocks)).eval()
    proto = export(model, torch.rand(1, 3, 8), {2: "n"}, verify=True)[1]
    kinds = all_op_types(proto.graph)
    assert kinds.count("Conv") == 2 and "BatchNormalization" not in kinds
    assert_right(proto, model, *(torch.rand(1, 3, n) * scale for n in (4, 7) for scale in (1, 9)))


def test_a_side_that_only_raises_is_an_assumption():
    def forward(x):
        assert not x.isnan().any()
        if x.size(0) > 100:
            raise ValueError(f"{x.shape} is too long")
        return x + 1

    result, proto = export(forward)
    assert [node.op_type for node in proto.graph.node] == ["Add"] and not result.warnings
    assert [a.line - forward.__code__.co_firstlineno for a in sorted(result.assumptions, key=lambda a: a.line)] == [
        1,
        2,
    ]


def test_a_side_that_exits_does_not_end_the_export():
    assert export(lambda x: sys.exit(1) if x.isnan().any() else x + 1)[0].assumptions


def test_a_side_that_only_a_much_larger_input_can_take():
    table = torch.randn(20, 1000)
    forward = lambda x: x + table if x.size(0) == 20 else x  # noqa: E731
    assert_right(export(forward, torch.ones(2, 1000))[1], forward, torch.ones(20, 1000), torch.ones(3, 1000))


def test_a_table_that_grows_from_nothing():
    def forward(self, x):
        if x.size(0) > self.length:
            self.length, self.table = x.size(0), torch.arange(x.size(0))
        return x + self.table[: x.size(0), None]

    model = module(forward, length=0, table=None)
    assert_right(export(model)[1], model, *rows(2, 9))


def test_one_rejected_size_proves_nothing():
    def forward(x):
        return x.view(-1, 75).sum(1) if x.size(0) > 10 else x.sum(1)

    try:
        proto = export(forward)[1]
    except tsonnx.ExportError as error:
        assert "min=0, max=10" in error.diagnostics[0].hint
    else:
        assert_right(proto, forward, *rows(3, 25))


def halves_until_short(x):
    while x.size(0) > 1:
        x = x[::2] + 1
    return x


def shrinks_until_small(x):
    while x.abs().max() > 1:
        x = x / 2
    return x


@pytest.mark.parametrize("forward", [halves_until_short, shrinks_until_small])
def test_a_loop_without_an_end_is_refused_at_its_line(forward):
    with pytest.raises(tsonnx.ExportError, match="too many ways") as caught:
        export(forward)
    assert caught.value.diagnostics[0].line == forward.__code__.co_firstlineno + 1


def test_sides_with_other_outputs_are_refused_with_the_range_that_would_do():
    forward = lambda x: (x, x) if x.size(0) > 8 else x  # noqa: E731
    with pytest.raises(tsonnx.ExportError, match=r"other outputs(.|\n)*declare Dim\('n', min=0, max=8\)"):
        export(forward)
    with pytest.warns(tsonnx.ExportWarning, match="other outputs"):
        proto = export(forward, allow_baked=True, verify=True)[1]
    assert_right(proto, forward, *rows(8))
    with pytest.raises(InvalidArgument, match="was baked"):
        run(proto, x=torch.ones(9, 3))


def test_swin_stops_shifting_where_one_window_covers_the_image():
    model = torchvision.models.swin_transformer.ShiftedWindowAttention(4, [4, 4], [2, 2], 1).eval()
    proto = export(model, torch.randn(1, 8, 8, 4), {1: "height"})[1]
    assert_right(proto, model, *(torch.randn(1, height, 8, 4) for height in (3, 4, 5, 13)))


@pytest.mark.parametrize("length", [1, 5])
def test_a_decoders_shortcut_for_one_token_needs_no_if(length):
    config = transformers.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    model = module(lambda self, x: self.net(inputs_embeds=x, use_cache=False)[0], net=transformers.GPT2Model(config))
    result, proto = export(model, torch.randn(1, length, 8), {1: "length"}, verify=True)
    assert not result.warnings and ifs(proto) == 0


@pytest.mark.parametrize("example", [(2, 3, 4), (2, 3, 0), (1, 1, 4)])
def test_a_decoder_with_a_cache_needs_no_if(example):
    def forward(self, ids, mask, keys, values):
        cache = transformers.DynamicCache()
        cache.update(keys, values, 0)
        return self.net(ids, attention_mask=mask, past_key_values=cache).logits, cache.layers[0].keys

    def step(batch, length, past):
        mask = torch.ones(batch, past + length, dtype=torch.int64)
        return torch.randint(20, (batch, length)), mask, torch.randn(batch, 2, past, 4), torch.randn(batch, 2, past, 4)

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    model = module(forward, net=transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=20, **sizes))).eval()
    past = {0: "batch", 2: "past"}
    axes = {"ids": {0: "batch", 1: "length"}, "mask": {0: "batch", 1: "past + length"}, "keys": past, "values": past}
    tsonnx.export(model, step(*example), "model.onnx", dynamic_axes=axes)
    proto = onnx.load("model.onnx")
    assert ifs(proto) == 0
    assert_right(proto, model, step(3, 1, 6), step(1, 5, 0), step(2, 2, 2))
