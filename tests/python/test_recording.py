"""What a recording follows of eager code. test_guards.py and test_pins.py have what it cannot simply follow."""

import collections
import concurrent.futures
import copy
import cProfile
import dataclasses
import functools
import pstats
import random
import types
import weakref

import onnx
import pytest
import torch
import torch.nn.functional as F
import transformers
from torch import nn

import tsonnx
from support import all_op_types, assert_right, exported, module, names, run

X = torch.arange(6.0).view(2, 3)
ROWS = {"dynamic_axes": {"x": {0: "rows"}}}
Pair = collections.namedtuple("Pair", "left right")


class Tagged(torch.Tensor):
    pass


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
    assert names(proto.graph.output)[:2] == ["last_hidden_state", f"{list(model(ids))[1]}.layers_0.keys"]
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


@pytest.mark.parametrize(
    "hold",
    [
        lambda m: (lambda held: lambda x: held[0](x))([m]),
        lambda m: (lambda pipe: lambda x: pipe.net(x))(types.SimpleNamespace(net=m)),
    ],
)
def test_a_module_that_a_function_holds_runs_in_eval_mode(hold):
    model = nn.Dropout()
    assert run(exported(hold(model), X), x=X)[0].equal(X) and model.training


def test_script_modules_and_packed_weights_inside_eager_code():
    quantized = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(3, 3)))
    model = nn.Sequential(torch.jit.script(nn.Linear(3, 3)), quantized)
    proto = exported(model, X)
    torch.testing.assert_close(run(proto, input=X)[0], model(X), atol=0.1, rtol=0)


def test_under_inference_mode():
    with torch.inference_mode():
        assert names(exported(nn.Linear(3, 2), X + 1, verify=True).graph.input) == ["input"]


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
    first, second = torch.cat([x, x * 2]).split(x.size(0))
    return first - second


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
def test_sizes_follow_the_input(forward):
    result = tsonnx.export(forward, X, "model.onnx", dynamic_axes={"x": [0, 1]}, verify=True)
    assert set(result.max_errors.values()) == {0}


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x * x.max().item(),
        lambda x: x / len(x),
        lambda x: x * min(4, x.size(0)) + max(x.shape) * max(n * 0.5 for n in x.shape),
        lambda x: F.pad(x, (0, 1), value=x.mean()),
        lambda x: F.scaled_dot_product_attention(x, x, x, scale=x.mean()),
        lambda x: x * torch.ops.aten._local_scalar_dense(x.sum()),
        lambda x: x * isinstance(x.stride(0), int) * isinstance(x.size(0) / 2, float),
        lambda x: x if torch.is_tensor(x.size(0)) else -x,
        lambda x: torch.Tensor(x.size(0), 3).zero_() + torch.LongTensor(x.size(1)).zero_(),
        lambda x: x[:, [x[0].argmax().item(), 0]],
        lambda x: x[True] + x[None, ..., :: x.size(0) - x.size(0) + 1],
        lambda x: x[[[0, 0], [1, 2]]],
        lambda x: x * sum(x[0].tolist()),
        lambda x: x.expand(torch.broadcast_shapes(x.shape, (2, 1, 1), x[:, :1].shape)),
        lambda x: x.unflatten(0, (x.size(0), 1)).norm(dim=1) + (1 - x) + reversed(x),
        lambda x: nn.Parameter(x * 2) + (x + 1).as_subclass(Tagged).sin(),
        lambda x: x * (round(x.size(0) / 2) + abs(1 - x.size(0)) + (x.size(0) << 2 | 1) + divmod(x.size(0), 2)[1]),
    ],
)
@pytest.mark.filterwarnings("ignore:Using a non-tuple")
def test_numbers_that_python_takes_from_tensors_are_followed(forward):
    result = tsonnx.export(forward, X, "model.onnx", **ROWS)
    proto = onnx.load("model.onnx")
    assert not result.assumptions and "If" not in all_op_types(proto.graph)
    assert_right(proto, forward, X, torch.rand(7, 3), torch.rand(1, 3))


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda x: x.clone().apply_(abs), r"apply_\(\), which a recording cannot follow"),
        (lambda x: torch.from_dlpack(x), "DLPack"),
        (lambda x: x.sum(x.size(0) % 2), "only known at run time"),
        (lambda x: x * 2 if type(x.size(0)) is int else x, "no tensor operation shows"),
        (lambda x: x * random.random(), "no tensor operation shows"),
        (lambda x: x * (torch.manual_seed(0) and torch.rand(3)), "sets its random seed"),
    ],
)
def test_what_no_recording_can_follow_is_refused_at_its_line(forward, message):
    with pytest.raises(tsonnx.ExportError, match=message) as caught:
        exported(forward, X, **ROWS)
    assert caught.value.diagnostics[0].line == forward.__code__.co_firstlineno


def test_work_on_another_thread_is_refused_also_for_integers_of_one_shape():
    def forward(x):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return x + pool.submit(torch.neg, x).result()

    with pytest.raises(tsonnx.ExportError, match="another thread") as caught:
        exported(forward, torch.arange(9))
    assert "pool.submit" in caught.value.diagnostics[0].source


def test_an_uninitialised_tensor_is_no_mismatch():
    assert exported(lambda x: torch.cat([x, torch.empty(100_000, 3)]), X, **ROWS).graph.output


def test_random_numbers_are_drawn_in_the_file():
    proto = exported(lambda x: x + torch.rand(x.shape), X * 0, **ROWS)
    assert run(proto, x=torch.zeros(50, 3))[0].unique().numel() > 100


def test_a_number_whose_type_matters_is_a_constant():
    proto = exported(lambda x, k: x * k if type(k) is int else x + k, (X, 3))
    assert run(proto, x=X)[0].equal(X * 3)


def test_a_flag_that_only_tensors_meet_is_an_input():
    proto = exported(lambda x, on: x * on, (X, True))
    assert not run(proto, x=X, on=False)[0].any()


def test_tensors_in_objects_and_deques_are_inputs():
    class Slotted:
        __slots__ = ("_hidden", "inner")

    box = Slotted()
    box._hidden, box.inner = X, types.SimpleNamespace(rows=[X], scale=2)
    proto = exported(
        lambda box, past: box._hidden + box.inner.rows[0] * box.inner.scale + past[0], (box, collections.deque([X]))
    )
    assert run(proto, **dict.fromkeys(names(proto.graph.input), X + 1))[0].equal(4 * (X + 1))
    assert len(proto.graph.input) == 3


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda x, past: types.SimpleNamespace(a=x + 1, _b=x * 2), "private attribute"),
        (lambda x, past: past.append(x * 2) or x + 1, "puts `past_1` into an argument"),
    ],
)
def test_a_tensor_that_the_caller_gets_but_the_file_lacks_is_named(forward, message):
    with pytest.warns(tsonnx.ExportWarning, match=message):
        assert len(exported(forward, (X, [X])).graph.output) == 1


def test_a_subclass_with_its_own_functions():
    class Doubling(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            return result * result.size(0) if function is F.linear else result

    weight = torch.rand(4, 3).as_subclass(Doubling)
    forward = lambda x: F.linear(x, weight).relu()  # noqa: E731
    assert_right(exported(forward, X, **ROWS), forward, X, torch.rand(5, 3))


def test_script_code_keeps_its_control_flow_and_its_writes():
    @torch.jit.script
    def steps(x: torch.Tensor, n: int, scale: float = 2.0):
        for _ in range(n):
            x.mul_(scale)
        return x, x.size(0) + 1, [x + 1, x + 2]

    def forward(x):
        x = x + 1
        y, rows, parts = steps(x, x.size(0), scale=3)
        return x + y * rows + parts[1], y.shape[-1]

    assert_right(exported(forward, X, **ROWS), forward, X, torch.rand(4, 3))


@pytest.mark.parametrize("context", [torch.enable_grad, lambda: torch.profiler.record_function("block")])
def test_contexts_that_change_no_result(context):
    def forward(self, x):
        with context():
            return self.layer(x[None]).relu()

    model = module(forward, layer=nn.Linear(3, 2))
    assert_right(exported(model, X, **ROWS), model, X, torch.rand(5, 3))


def test_memory_stays_near_that_of_one_call():
    alive = []

    def forward(x):
        made = []
        for _ in range(20):
            x = x.sin()
            made.append(weakref.ref(x))
        alive.append(sum(reference() is not None for reference in made))
        return x

    exported(forward, X, **ROWS)
    assert max(alive) == 1


def test_python_calls_grow_with_the_depth_and_no_faster():
    def calls_at(depth):
        def forward(x):
            for _ in range(depth):
                x = x.squeeze(0)
                x = x * x.dim()
            return x

        with cProfile.Profile() as profile:
            exported(forward, X, dynamic_shapes=({0: torch.export.Dim("rows", min=2)},))
        return pstats.Stats(profile).total_calls

    calls_at(1)  # which imports
    assert calls_at(400) < 11 * calls_at(40)


def test_a_static_size_is_found_as_a_key():
    proto = exported(lambda x: x * {3: 5.0}.get(x.size(1), 1.0) * {x: 2}[x], X, **ROWS)
    assert run(proto, x=X[:1])[0].equal(X[:1] * 10)
    assert hash(X) == id(X)


@pytest.mark.parametrize(
    "call", [lambda f, n: f(n), lambda f, n: [functools.partial(f)][0](n), lambda f, n: next(map(f, [n]))]
)
def test_a_cached_function_of_a_size_is_followed_and_its_cache_unharmed(call):
    double = functools.lru_cache(lambda n: 2 * n)
    assert double(2) == 4
    proto = exported(lambda x: x * call(double, x.size(0)) + call(double, x.size(1)), X, **ROWS)
    assert run(proto, x=X[:1])[0].equal(X[:1] * 2 + 6)
    assert type(double(3)) is int


def test_a_cached_function_may_take_a_size_in_an_object_and_look_one_up():
    cached = functools.cache(lambda box, n: box.value * {3: 5}.get(n, 1))
    proto = exported(lambda x: x * cached(Boxed(x.size(0)), x.size(1)), X, **ROWS)
    assert run(proto, x=X[:1])[0].equal(X[:1] * 5)


def test_a_cached_method_is_followed():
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


def test_static_sizes_may_go_where_a_file_cannot_follow():
    def forward(x):
        columns, image = x.size(1), x[:, None, None].expand(-1, 1, 3, -1)
        return F.unfold(image, columns), F.interpolate(image, scale_factor=columns / 3), torch.LongTensor([columns])

    assert len(exported(forward, X, verify=True, **ROWS).graph.output) == 3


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
def test_a_view_that_the_code_assigns_keeps_its_shape(model):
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
    with pytest.raises(tsonnx.ExportError, match=r"test_recording.py:\d+:  exported") as caught:
        exported(lambda x: x @ x, X)
    assert isinstance(caught.value.__cause__, RuntimeError)


def test_an_attribute_of_a_script_module_that_only_eager_code_reads_is_state():
    class Gain(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = 2.0

        def forward(self, x):
            return x

    def forward(self, x):
        y = x * self.part.gain
        self.part.gain = 3.0
        return y

    with pytest.raises(tsonnx.ExportError, match="reads `gain` and leaves it changed"):
        exported(module(forward, part=torch.jit.script(Gain())), X)


@pytest.mark.parametrize(
    ("rule", "is_followed"),
    [
        (lambda x, row, column: (column <= row) & (x[row, column] > 0.5), True),
        (lambda x, row, column: torch.where(row % 2 == 0, row, -1), True),
        (lambda x, row, column: row.sum() + column, False),
        (lambda x, row, column: (row * torch.ones(3)).sum() + column, False),
    ],
)
def test_vmap_of_a_rule_on_elements_needs_no_torch_export(rule, is_followed):
    def forward(x):
        if torch.compiler.is_compiling():
            raise NotImplementedError
        over_columns = torch.vmap(functools.partial(rule, x), (None, 0))
        return torch.vmap(over_columns, (0, None))(torch.arange(x.size(0)), torch.arange(3))

    if is_followed:
        assert_right(exported(forward, X, **ROWS), forward, torch.rand(1, 3), torch.rand(5, 3))
    else:
        with pytest.raises(tsonnx.ExportError, match="more than a rule for single elements"):
            exported(forward, X, **ROWS)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("function", [lambda a: a / 2, lambda a: torch.sparse.mm(a, a)])
def test_sparse_kernels_that_resize_their_result(function):
    matrix = torch.tensor([[0, 1.0, 2], [3, 0, 0], [0, 4, 0]]).to_sparse()
    forward = lambda x: function(matrix) @ x  # noqa: E731
    assert_right(exported(forward, torch.rand(3, 2)), forward, torch.rand(3, 2))
