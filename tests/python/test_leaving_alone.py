"""An export leaves the model and the process as it found them, and tells state from what only looks like it."""

import builtins
import copy
import functools
import gc
import inspect
import os
import signal
import threading
import types

import pytest
import torch
from torch import nn

import tsonnx
from support import assert_right, exported, module, run

X = torch.arange(6.0).view(2, 3)
ROWS = {"dynamic_axes": {"x": {0: "rows"}}}


def test_the_module_and_the_inputs_are_left_as_they_were():
    def forward(self, x):
        assert torch.onnx.is_in_onnx_export() and not self.norm.training
        self.scratch.copy_(x.add_(1))
        self.kept = self.norm(self.scratch)
        self.log.append(x)
        self.stats.calls += 1
        self.stats.width = x.size(1)
        return self.kept, x

    members = {"log": [], "stats": types.SimpleNamespace(calls=0, width=0)}
    model = module(forward, norm=nn.BatchNorm1d(3), frozen=nn.ReLU().eval(), scratch=nn.Buffer(X * 0), **members)
    before, x = copy.deepcopy(model.state_dict()), X.clone()
    exported(model, x)
    torch.testing.assert_close(model.state_dict(), before)
    assert [m.training for m in model.modules()] == [True, True, False]
    assert x.equal(X) and model.log == [] and not hasattr(model, "kept")
    assert vars(model.stats) == {"calls": 0, "width": 0} and type(model.stats.width) is int
    assert not torch.onnx.is_in_onnx_export()


def rebinds(self, x):
    self.state = x if self.state is None else self.state + x
    return self.state * 2


def writes(self, x):
    return self.state.add_(x) * 2


def reshapes(self, x):
    return x + self.state.unsqueeze_(0)


def counts(self, x):
    self.state += 1
    return x * (2 if self.state > 100 else 1)


def remembers(self, x):
    previous, self.state.last = self.state.last, x
    return x + previous * 0


def appends(self, x):
    self.state.append(x)
    return x + self.state[0]


@pytest.mark.parametrize(
    ("forward", "state"),
    [
        (rebinds, nn.Buffer(X * 0)),
        (rebinds, None),
        (writes, nn.Buffer(X * 0)),
        (reshapes, nn.Buffer(X * 0)),
        (counts, 0),
        (remembers, types.SimpleNamespace(last=X * 0)),
        (appends, []),
    ],
)
def test_state_between_calls_is_refused_by_name(forward, state):
    model, before = module(lambda self, x: self.cell(x), cell=module(forward, state=state)), repr(state)
    with pytest.raises(tsonnx.ExportError, match=r"cell\.state"):
        exported(model, X)
    assert model.cell.state is state and repr(state) == before


def sets_on_one_side_and_reads_on_the_other(self, x):
    if x.sum() > 0:
        self.state = 2
        return x
    return x * self.state


def keeps_the_input_on_a_rare_side(self, x):
    y = x + self.state
    if x.max() > 1000:
        self.state = x.sum()
    return y


@pytest.mark.parametrize("forward", [sets_on_one_side_and_reads_on_the_other, keeps_the_input_on_a_rare_side])
@pytest.mark.parametrize("sign", [1, -1])
def test_state_on_any_path_is_refused(forward, sign):
    model = module(forward, state=1)
    with pytest.raises(tsonnx.ExportError, match="one call sets 'state'"):
        exported(model, torch.ones(3) * sign)
    assert model.state == 1


def test_a_table_that_grows_with_the_longest_input_is_no_state():
    def forward(self, x):
        if x.size(0) > self.table.size(0):
            self.table = torch.arange(x.size(0))
        return x + self.table[: x.size(0)]

    proto = exported(module(forward, table=torch.arange(4)), torch.ones(3), dynamic_axes={"x": [0]})
    assert run(proto, x=torch.zeros(9))[0].tolist() == list(range(9))


def test_state_inside_script_code_is_refused_and_taken_back():
    class Counter(nn.Module):
        calls: int

        def __init__(self):
            super().__init__()
            self.calls, self.total = 0, nn.Buffer(torch.zeros(3))

        def forward(self, x):
            self.calls += 1
            return self.total.add_(x[0]) * self.calls

    model = nn.Sequential(torch.jit.script(Counter()), nn.ReLU())
    with pytest.raises(tsonnx.ExportError, match="keeps no state"):
        exported(model, X)
    assert model[0].calls == 0 and not model[0].total.any()


def test_a_cache_is_not_state():
    def forward(self, x):
        if self.table is None or self.table.size(0) < x.size(0):
            self.table = torch.arange(x.size(0)).sin()
        return x + self.table[: x.size(0), None]

    model = module(forward, table=None)
    assert_right(exported(model, X, **ROWS), model, X, torch.rand(9, 3), X[:1])


def test_a_cache_outside_the_model_is_not_state():
    table = functools.cache(lambda: torch.arange(3.0).sin())
    forward = lambda x: x + table() if x.size(0) > 4 else x - table()  # noqa: E731
    assert_right(exported(forward, X, **ROWS), forward, X, torch.rand(9, 3))


def test_the_same_write_on_every_call_is_not_state():
    def forward(self, x):
        self.layer.weight.data *= torch.ones(3, 3).tril()
        return self.layer(x)

    model = module(forward, layer=nn.Linear(3, 3))
    proto = exported(model, X)
    assert model.layer.weight.all()
    assert_right(proto, model, X)


def test_an_output_that_is_a_written_buffer():
    model = module(lambda self, x: self.scratch.copy_(x[0] * x.size(0)), scratch=nn.Buffer(torch.zeros(3)))
    assert run(exported(model, X, **ROWS), x=X[1:])[0].equal(X[1])


def with_lazy_layer():
    return nn.Sequential(nn.LazyLinear(2), nn.Dropout())


def with_weights_drawn_on_first_use():
    def forward(self, x):
        if self.weight is None:
            self.weight = nn.Parameter(torch.randn(3))
        return x * self.weight

    return module(forward, weight=None)


def with_one_shot_hook():
    def initialise(model, _):
        model.scale = 3.0
        handle.remove()

    model = module(lambda self, x: x * self.scale)
    handle = model.register_forward_pre_hook(initialise)
    return model


def with_flag_outside():
    done = []

    def forward(self, x):
        if not done:
            done.append(True)
            self.scale = 3.0
        return x * self.scale

    return module(forward)


@pytest.mark.parametrize(
    "build", [with_lazy_layer, with_weights_drawn_on_first_use, with_one_shot_hook, with_flag_outside]
)
def test_a_model_that_initialises_itself_still_is_the_file(build):
    model = build()
    proto = exported(model, X)
    assert model.training
    assert_right(proto, model.eval(), X + 1)


def test_an_overridden_train_is_honoured_and_taken_back():
    class Merging(nn.Linear):
        def train(self, mode=True):
            if mode != self.training:
                self.weight.data += -1 if mode else 1
                self.bias.data = self.bias.data * (0.5 if mode else 2)
            return super().train(mode)

    model = Merging(3, 2)
    before = copy.deepcopy(model.state_dict())
    proto = exported(model, X)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert_right(proto, model.eval(), X)


def meanwhile(action, **members):
    """What `action` gives on another thread while the model is being recorded."""
    results = []

    def forward(self, x):
        if not results:
            thread = threading.Thread(target=lambda: results.append(action(self)))
            thread.start()
            thread.join()
        return x * x.size(0)

    model = module(forward, **members)
    exported(model, X, **ROWS)
    return model, results[0]


def test_other_threads_see_no_export():
    def look(_):
        scripted = torch.jit.CompilationUnit("def f(x):\n  return min(len(x), 9)\n").f
        answers = torch.onnx.is_in_onnx_export(), torch.jit.is_tracing(), torch.is_grad_enabled()
        return type(len(X)), type(X.size(0)), scripted(X), answers

    assert meanwhile(look)[1] == (int, int, 2, (False, False, True))


def test_a_child_that_another_thread_forks_finds_the_model_as_it_was_and_can_export():
    def fork(model):
        if (child := os.fork()) != 0:
            return os.waitpid(child, 0)[1]
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            exported(nn.ReLU(), X)
            os._exit(0 if model.training and inspect.isbuiltin(len) else 1)
        finally:
            os._exit(2)

    assert meanwhile(fork)[1] == 0


def test_other_threads_keep_their_writes_and_their_random_numbers():
    model, drawn = meanwhile(lambda model: setattr(model, "level", 9) or torch.rand(1), level=0)
    assert model.level == 9 and drawn != torch.rand(1)


def test_a_model_without_chance_leaves_the_generator_alone():
    model, before = nn.Sequential(nn.Linear(3, 3), nn.Dropout()), torch.get_rng_state()
    exported(model, X, input_names=["x"], **ROWS)
    assert torch.get_rng_state().equal(before)


def test_a_size_that_the_model_has_kept_is_a_number_afterwards():
    kept, table = [], {}

    def forward(x):
        kept.append(x.size(0))
        table[x.shape] = x.shape, x.size(0) / 4
        return x + 1

    exported(forward, X, **ROWS)
    assert {type(size) for size in kept} == {int} and torch.ones(kept[0]).shape == (2,)
    assert torch.full(*table[X.shape]).equal(X * 0 + 0.5)


def test_an_interrupt_that_leaves_function_modes_off_does_not_blind_the_next_export():
    def interrupted(x):
        torch._C.DisableTorchFunction().__enter__()  # from Python 3.14, a signal can come before the block starts
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        exported(interrupted, X)
    assert not torch._C._is_torch_function_all_disabled()


def test_an_interrupt_at_any_time_ends_the_export_and_leaves_no_patch():
    def forward(self, x):
        self.calls += 1
        for _ in range(30):
            x = x[: x.size(0), : len(x[0])].sin()
        return x

    def interrupt(*_):
        fired.append(True)
        raise KeyboardInterrupt

    patched = lambda: (builtins.len, nn.Module.__call__, nn.Module.__setattr__, torch.jit.is_tracing)  # noqa: E731
    model, before, handler = module(forward, calls=0), patched(), signal.signal(signal.SIGALRM, interrupt)
    try:
        for step in range(60):
            fired = []
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0005 * (step + 1))
                exported(model, X, **ROWS)
                signal.setitimer(signal.ITIMER_REAL, 0)
                assert not fired
            except KeyboardInterrupt:
                assert patched() == before and model.calls == 0 and model.training
                assert type(X.size(0)) is int and torch.is_grad_enabled() and (X + 1).sum() == 21
    finally:
        signal.signal(signal.SIGALRM, handler)


def test_the_garbage_collector_keeps_its_thresholds():
    before = gc.get_threshold()
    tsonnx.export(torch.nn.ReLU(), torch.ones(2))
    assert gc.get_threshold() == before
