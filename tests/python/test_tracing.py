"""What is captured from eager code, and what is refused because a trace cannot follow it."""

import collections
import copy
import dataclasses
import functools
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from torch import nn

import tsonnx
from support import exported, module, names, run

X = torch.arange(6.0).view(2, 3)
ROWS = {"dynamic_axes": {"x": {0: "rows"}}}
Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass(frozen=True)
class Boxed:
    value: torch.Tensor
    note: str = ""


def test_nested_arguments_and_results_flatten_depth_first():
    def forward(items, nothing, named, pair, box, *, mode):
        assert nothing is None and mode == "sum"
        return {"total": items[0] + items[1][0] + named["b"], "rest": [None, Boxed(pair.left * box.value), 3]}

    args = [X, (X,)], None, {"b": X, "a": X}, Pair(X, X), Boxed(X), {"mode": "sum"}
    proto = exported(forward, args, verify=True)
    assert names(proto.graph.input) == ["items_0", "items_1_0", "b", "a", "left", "right", "value"]
    assert names(proto.graph.output) == ["total", "value_1", "rest_2"]


def test_a_last_dict_is_keywords_only_if_it_names_parameters():
    assert names(exported(lambda a, b: a - b, ({"b": X, "a": X},)).graph.input) == ["a", "b"]
    assert names(exported(lambda batch: batch["k"] + 1, ({"k": X},)).graph.input) == ["k"]
    assert names(exported(lambda batch: batch["batch"] + 1, ({"batch": X}, {})).graph.input) == ["batch"]


def test_a_number_is_an_input_only_if_the_graph_follows_it():
    def forward(x, scale, repeats, negate):
        for _ in range(repeats):
            x = x * scale
        return -x if negate is True else x

    proto = exported(forward, (X, 2.0, 2, True), verify=True)
    assert names(proto.graph.input) == ["x", "scale"]
    assert run(proto, x=X, scale=torch.tensor(3.0).double())[0].equal(X * -9)


def test_hugging_face_outputs_and_caches():
    config = transformers.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    model, ids = transformers.GPT2Model(config), torch.randint(20, (2, 5))
    proto = exported(model, ids, dynamic_axes={"input_ids": [0, 1]}, verify=True)
    assert names(proto.graph.output)[:2] == ["last_hidden_state", "past_key_values.layers_0.keys"]
    cache = model(ids).past_key_values
    assert len(exported(model, (ids, {"past_key_values": cache}), verify=True).graph.input) == 3
    assert cache.get_seq_length() == 5


def test_weights_keep_their_names_and_tied_ones_are_stored_once():
    model = module(lambda self, x: (self.a(x) + self.b(x + 1)) * self.gain, a=nn.Embedding(4, 4), b=nn.Embedding(4, 4))
    model.b.weight, model.gain = model.a.weight, nn.Buffer(torch.rand(4), persistent=False)
    assert {"a.weight", "gain"} == {t.name for t in exported(model, X[0].long()).graph.initializer if t.dims}


def test_a_function_finds_the_modules_and_parameters_that_it_uses():
    layer, hidden = nn.Sequential(nn.Linear(3, 3), nn.Dropout()), [nn.Parameter(torch.rand(3))]
    proto = exported(lambda x: layer(x) * hidden[0], X, verify=True)
    assert "0.bias" in names(proto.graph.initializer)


def test_script_modules_and_packed_weights_inside_eager_code():
    quantized = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(3, 3)))
    model = nn.Sequential(torch.jit.script(nn.Linear(3, 3)), quantized)
    proto = exported(model, X)
    torch.testing.assert_close(run(proto, input=X)[0], model(X), atol=0.1, rtol=0)


def test_the_module_and_the_inputs_are_left_as_they_were():
    def forward(self, x):
        assert torch.onnx.is_in_onnx_export() and not self.norm.training
        self.scratch.copy_(x.add_(1))
        self.kept = self.norm(self.scratch)
        self.log.append(x)
        return self.kept, x

    model = module(forward, norm=nn.BatchNorm1d(3), frozen=nn.ReLU().eval(), scratch=nn.Buffer(X * 0), log=[])
    before, x = copy.deepcopy(model.state_dict()), X.clone()
    exported(model, x)
    torch.testing.assert_close(model.state_dict(), before)
    assert [m.training for m in model.modules()] == [True, True, False]
    assert x.equal(X) and model.log == [] and not hasattr(model, "kept")
    assert not torch.onnx.is_in_onnx_export()


def rebinds(self, x):
    self.state = x if self.state is None else self.state + x
    return self.state * 2


def writes(self, x):
    return self.state.add_(x) * 2


def counts(self, x):
    self.state += 1
    return x * self.state


@pytest.mark.parametrize(
    ("forward", "state"), [(rebinds, nn.Buffer(X * 0)), (rebinds, None), (writes, nn.Buffer(X * 0)), (counts, 0)]
)
def test_state_between_calls_is_refused_by_name(forward, state):
    model = module(lambda self, x: self.cell(x), cell=module(forward, state=state))
    with pytest.raises(tsonnx.ExportError, match=r"cell\.state"):
        exported(model, X)
    assert model.cell.state is state and (not torch.is_tensor(state) or not state.any())


def test_under_inference_mode():
    with torch.inference_mode():
        assert names(exported(nn.Linear(3, 2), X + 1, verify=True).graph.input) == ["input"]


def test_a_cache_is_not_state():
    def forward(self, x):
        if self.table is None:
            self.table = torch.arange(3.0).sin()
        return x + self.table

    assert run(exported(module(forward, table=None), X), x=X)[0].allclose(X + torch.arange(3.0).sin())


def strided(x):
    return x.as_strided((x.size(1), 2), (x.stride(1), x.stride()[0]))


def gathered(x):
    return torch.tensor([[x.size(0), 1], [2, x.size(1)]]), x.data * 2


def accumulated(x):
    total = torch.tensor([1.0])
    total += x.sum()
    return total


def augmented(x):
    a = b = c = d = e = f = rows = x.size(0) + 1
    a += 1
    b *= 3
    c //= 2
    d /= 4
    e %= 2
    f **= 2
    g, h = rows, torch.as_tensor(rows)
    g <<= 1
    h += 1
    return x * rows, a, b, c, d, e, f, g, h, x.nbytes, torch.numel(x), copy.deepcopy(x)


def sizes_for_lists(x):
    rows, columns = x.shape
    pooled = F.avg_pool1d(x, columns), F.max_pool1d(x, kernel_size=columns)
    return pooled, x.roll(columns // 2, 1), x[[0, rows - 1]], x[:, [columns - 1]], x.new(rows, 3).zero_()


def unpooled(x):
    image = x[None, None].repeat(1, 1, 2, 2)
    torch._check(image.size(2) % 2 == 0)
    return F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2)


def halves(x):
    return torch.cat([x, x * 2]).split(x.size(0))


def counted(x):
    return x * ((x.size(0) > 1) + (x.size(1) > 1))


def checked(x):
    assert x.size(0) < 100 and not x.isnan().any()
    if len(x) > 100:
        raise ValueError(f"{int(x.size(0))} is too long")
    return x + 1


@pytest.mark.parametrize(
    "forward", [strided, gathered, accumulated, augmented, sizes_for_lists, unpooled, halves, counted, checked]
)
def test_what_the_tracer_would_bake_follows_the_input(forward):
    result = tsonnx.export(forward, X, "model.onnx", dynamic_axes={"x": [0, 1]}, verify=True)
    assert set(result.max_errors.values()) == {0}


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "branches on a tensor's contents"),
        (lambda x: x[x.sum() > 0], "branches on a tensor's contents"),
        (lambda x: x if x[x > 3].numel() > 0 else -x, "branches on a tensor's contents"),
        (lambda x: x * x.max().item(), r"contents with item\(\)"),
        (lambda x: torch.from_numpy(x.numpy()), r"contents with numpy\(\)"),
        (lambda x: x / len(x), r"dynamic size with len\(\)"),
        (lambda x: sum(x[i] for i in range(x.size(0))), r"dynamic size with int\(\)"),
        (lambda x: F.pad(x, (0, 1), value=x.mean()), "contents for an argument"),
        (lambda x: torch.LongTensor([x.size(0)]), "dynamic size"),
        (lambda x: F.interpolate(x[None], scale_factor=x.size(0) / 2), "dynamic size"),
        (lambda x: x * {4: 5.0}.get(x.size(0), 1.0), r"dynamic size with hash\(\)"),
        (lambda x: x * (x.size(0) in {3, 4}), r"dynamic size with hash\(\)"),
        (lambda x: x * len(set(x.shape)), r"dynamic size with hash\(\)"),
        (lambda x, get={4: 5.0}.get: x * get(x.size(0), 1.0), r"dynamic size with hash\(\)"),
        (lambda x: x * {1}.isdisjoint(x.shape), r"dynamic size with hash\(\)"),
        (lambda x: x * torch.quantize_per_tensor_dynamic(x, torch.quint8, False).q_scale(), "contents with q_scale"),
        (
            lambda x: x * torch.ops.aten.q_zero_point(torch.quantize_per_tensor_dynamic(x, torch.quint8, False)),
            "contents with q_zero_point",
        ),
        (lambda x: x * isinstance(x.stride(0), int), "sizes are tensors"),
        (lambda x: (x if isinstance(x.size(0), int) else -x) / 1000, "sizes are tensors"),
        (lambda x: x * torch.ops.aten._local_scalar_dense(x.sum()), "contents with aten::_local_scalar_dense"),
        (lambda x: x * torch.ops.aten.equal.default(x, x.abs()), "contents with aten::equal"),
        (lambda x: x.new_ones((n, n) if isinstance(n := x.size(1), int) else n), "sizes are tensors"),
        (lambda x: x if torch.is_tensor(x.size(0) / 2) else -x, "sizes are tensors"),
        (lambda x: x * ((x.size(1) > 1) is True), "sizes are tensors"),
        (lambda x: x * ~(x.shape[1] > 1), "sizes are tensors"),
        (lambda x: x.sum(x.size(0) % 2), "dynamic size for an argument"),
        (lambda x: torch.Tensor(x.size(0), 3).zero_(), "dynamic size for an argument"),
        (lambda x: torch.ops.aten.roll(x, [x.size(0)], [1]), "dynamic size for an argument"),
        (lambda x: x[:, [x[0].argmax(), x[1].argmin()]], "contents for an argument"),
        (lambda x: x.tensor_split(x.size(0))[0], r"dynamic size with tensor_split\(\)"),
        (lambda x: (x * 2).resize_(3, 2), r"contents with resize_\(\)"),
        (lambda x: x * x.equal(x.abs()), r"contents with equal\(\)"),
        (lambda x: F.scaled_dot_product_attention(x, x, x, scale=x.mean()), "contents for an argument"),
    ],
)
def test_a_baked_value_is_refused_at_its_line(forward, message):
    with pytest.raises(tsonnx.ExportError, match=message) as caught:
        exported(forward, X, **ROWS)
    assert caught.value.diagnostics[0].line == forward.__code__.co_firstlineno
    with pytest.warns(tsonnx.ExportWarning, match=message):
        exported(forward, X, allow_baked=True, **ROWS)


@pytest.mark.parametrize(
    "forward", [lambda x: x.split(1)[0], lambda x: torch.unbind(x, dim=0)[0], lambda x: x.chunk(4)[0]]
)
def test_a_fixed_number_of_pieces_warns(forward):
    with pytest.warns(tsonnx.ExportWarning, match="dynamic size"):
        exported(forward, X, **ROWS)
    assert exported(forward, X, dynamic_axes={"x": [1]}).graph.output


def test_a_write_that_a_trace_cannot_see_is_refused():
    with pytest.raises(tsonnx.ExportError, match=r"apply_\(\), which a trace cannot follow"):
        exported(lambda x: x.clone().apply_(abs), X)


@pytest.mark.parametrize(
    "forward", [lambda x: torch.LongTensor(x.size(0)).zero_(), lambda x: torch.Tensor(x.size(1))[0]]
)
def test_a_size_that_a_constructor_takes_for_data_is_refused(forward):
    with pytest.raises(tsonnx.ExportError, match=r"torch\.empty") as caught:
        exported(forward, X)
    assert caught.value.diagnostics[0].line == forward.__code__.co_firstlineno


def test_a_test_of_type_that_makes_no_difference_is_harmless():
    def forward(self, x):
        rows = x.size(0)
        self.scratch.copy_(x.add_(1)[0])
        return x * (rows if isinstance(rows, torch.Tensor) else torch.tensor(rows)) + self.scratch + torch.rand(3)

    model, example = module(forward, scratch=nn.Buffer(torch.zeros(3))), X.clone()
    with pytest.warns(tsonnx.ExportWarning, match="writes to its input"):
        assert len(tsonnx.export(model, example, "model.onnx", **ROWS).warnings) == 1
    assert example.equal(X) and not model.scratch.any()


def test_an_output_that_is_a_written_buffer_is_compared_as_it_was_returned():
    model = module(lambda self, x: self.scratch.copy_(x[0] * x.size(0)), scratch=nn.Buffer(torch.zeros(3)))
    assert run(exported(model, X, **ROWS), x=X[1:])[0].equal(X[1])


def test_randomness_and_code_for_tracing_alone_are_not_taken_for_a_test_of_type():
    assert exported(lambda x: x * x.size(0) * random.uniform(1, 1e6), X).graph.output
    assert exported(lambda x: x * x.size(0) if torch.jit.is_tracing() else -x, X).graph.output
    assert exported(lambda x: x * x.size(0).float(), X).graph.output


@pytest.mark.parametrize("draw", [random.random, np.random.random])
def test_every_call_makes_the_same_random_choice(draw):
    drawn = []

    def forward(x):
        drawn.append(draw())
        return x * x.size(0) * (drawn[-1] < 0.5)

    exported(forward, X)
    assert len(drawn) > 1 and set(drawn) == {draw()}


def test_a_number_whose_type_matters_is_a_constant():
    proto = exported(lambda x, k: x * k if isinstance(k, int) else x + k, (X, 3))
    assert run(proto, x=X)[0].equal(X * 3)


def test_a_static_size_is_found_as_a_key():
    proto = exported(lambda x: x * {3: 5.0}.get(x.size(1), 1.0) * {x: 2}[x], X, **ROWS)
    assert run(proto, x=X[:1])[0].equal(X[:1] * 10)
    assert hash(X) == id(X)


@pytest.mark.parametrize(
    "call", [lambda f, n: f(n), lambda f, n: [functools.partial(f)][0](n), lambda f, n: next(map(f, [n]))]
)
def test_a_cached_function_of_a_size_is_traced_and_its_cache_unharmed(call):
    double = functools.lru_cache(lambda n: 2 * n)
    assert double(2) == 4
    proto = exported(lambda x: x * call(double, x.size(0)) + call(double, x.size(1)), X, **ROWS)
    assert run(proto, x=X[:1])[0].equal(X[:1] * 2 + 6)
    assert type(double(3)) is int


def test_a_cached_function_may_take_a_size_in_an_object_and_look_one_up():
    cached = functools.cache(lambda box, n: box.value * {3: 5}.get(n, 1))
    proto = exported(lambda x: x * cached(Boxed(x.size(0)), x.size(1)), X, **ROWS)
    assert run(proto, x=X[:1])[0].equal(X[:1] * 5)


def test_a_cached_method_is_traced():
    class Table(nn.Module):
        double = staticmethod(functools.cache(lambda n: 2 * n))
        triple = functools.cache(lambda _, n: 3 * n)

    def forward(self, x):
        return x * self.table.double(n=x.size(0)) + self.table.triple(*x.shape[:1])

    assert run(exported(module(forward, table=Table()), X, **ROWS), x=X[:1])[0].equal(X[:1] * 2 + 3)


def test_a_set_of_sizes_may_be_checked():
    def forward(x):
        parts = [x, x + 1]
        assert len(frozenset(part.size(0) for part in parts)) == 1
        if len(frozenset(part.shape for part in parts)) != 1:
            raise ValueError("shapes differ")
        return torch.cat(parts) * len(set(x.shape[1:] * 2))

    assert run(exported(forward, X, **ROWS), x=X[:1])[0].equal(forward(X[:1]))


def test_a_fixed_quantization_may_be_read():
    def forward(x):
        quantized = torch.quantize_per_tensor(x, 0.5, 3, torch.quint8)
        return x * quantized.q_scale() + torch.q_zero_point(quantized)

    assert run(exported(forward, X, **ROWS), x=X[:1])[0].equal(X[:1] / 2 + 3)


def test_static_answers_from_torch_ops_may_go_anywhere():
    def forward(x):
        aten, prim = torch.ops.aten, torch.ops.prim
        assert aten.is_contiguous.memory_format(x, torch.contiguous_format)
        return x * aten.arange.default(aten.size(x, 1)) + prim.is_cuda(x)

    assert run(exported(forward, X, **ROWS), x=X[:1])[0].equal(forward(X[:1]))


def test_sizes_from_torch_ops_follow_the_input():
    def forward(x):
        aten = torch.ops.aten
        sizes = aten.size(x, 0), aten.sym_size.int(x, dim=1), aten.size(x)[1], aten.sym_numel(x), aten.stride(x, 0)
        return [x * size for size in (*sizes, aten.dim(x))]

    other = torch.rand(4, 5)
    torch.testing.assert_close(run(exported(forward, X, dynamic_axes={"x": [0, 1]}), x=other), forward(other))


def test_a_number_that_one_argument_bakes_is_a_constant_everywhere():
    assert names(exported(lambda x, k: x.sum(k) * k, (X, 1), verify=True).graph.input) == ["x"]


def test_static_sizes_may_go_where_a_trace_cannot_follow():
    def forward(x):
        columns, image = x.size(1), x[:, None, None].expand(-1, 1, 3, -1)
        return F.unfold(image, columns), F.interpolate(image, scale_factor=columns / 3), torch.LongTensor([columns])

    assert len(exported(forward, X, verify=True, **ROWS).graph.output) == 3


def test_a_size_that_pytorch_only_puts_in_a_warning_is_not_baked():
    def forward(x):
        return F.linear_cross_entropy(x, x, x.argmax(1) * 0, linear_bias=x[:, 0], options=options)

    options = nn.LinearCrossEntropyOptions()
    with pytest.warns(UserWarning, match="ignored"):
        assert not tsonnx.export(forward, X, "model.onnx", verify=True, **ROWS).warnings


def test_static_sizes_and_weights_may_be_read():
    model = module(lambda self, x: x * int(x.size(1)) * self.gain.item(), gain=nn.Buffer(torch.tensor(2.0)))
    assert run(exported(model, X, **ROWS), x=X[:1])[0].equal(X[:1] * 6)


def assigns_a_view(x):
    y = torch.zeros(2, 6)
    y[0] = x.view(6)
    return y


def copies_a_view(x):
    y = torch.zeros(2, 6)
    y[0].copy_(x.view(6))
    y[torch.tensor([1])] = x.view(6)
    return y


@pytest.mark.parametrize(
    "model", [assigns_a_view, copies_a_view, torch.jit.trace(assigns_a_view, X.view(1, 6))], ids=["set", "copy", "jit"]
)
def test_a_view_that_the_code_assigns_is_not_taken_for_the_tracers_own(model):
    proto = exported(model, X.view(1, 6), input_names=["x"], dynamic_axes={"x": [0, 1]})
    assert run(proto, x=X)[0].equal(model(X))


def test_an_assignment_broadcasts_at_other_sizes():
    def forward(x):
        y = x.new_zeros(3, x.size(0), x.size(1))
        y[0], y[1:], y[2, 0] = x, x * 2, x[:1]
        y[torch.tensor([1])] = x[None, None] * 3
        return y

    proto = exported(forward, X[:1], dynamic_axes={"x": [0, 1]})
    assert run(proto, x=X.T)[0].equal(forward(X.T))


def test_a_model_that_fails_is_reported_with_its_line():
    with pytest.raises(tsonnx.ExportError, match=r"test_tracing.py:\d+:  exported") as caught:
        exported(lambda x: x @ x, X)
    assert isinstance(caught.value.__cause__, RuntimeError)
