"""State that two calls do not show is still found, and the export is refused."""

import collections

import numpy as np
import pytest
import torch
from torch import nn, randn

import tsonnx
from support import assert_right, exported, module


def delay_line(self, x):
    y, self.c, self.b, self.a = self.c, self.b, self.a, x
    return x * 0 if y is None else x * 0 + y


def delay_line_in_place(self, x):
    y = self.c.clone()
    self.c.copy_(self.b)
    self.b.copy_(self.a)
    self.a.copy_(x)
    return x * 0 + y


def window(self, x):
    self.recent.append(x)
    return self.recent[0] + x if len(self.recent) == self.recent.maxlen else x


def largest_size(self, x):
    self.size = max(self.size, len(x))
    return x * self.size


def counter_in_numpy(self, x):
    self.calls += 1
    return x + torch.from_numpy(self.calls)


def counter_in_a_buffer(self, x):
    self.calls.add_(1)
    return x * 3 if self.calls > 100 else x


def streak(self, x):
    self.calls = self.calls + 1 if x.sum() > 1000 else 0
    return x * 2 if self.calls >= 30 else x


def schedule(self, x):
    y = x * self.level
    self.calls += 1
    self.level = self.calls // 50 + 1
    return y


@pytest.mark.parametrize(
    ("forward", "members"),
    [
        (delay_line, lambda: {name: torch.zeros(1) for name in "abc"}),
        (delay_line, lambda: dict.fromkeys("abc")),
        (delay_line_in_place, lambda: {name: nn.Buffer(torch.zeros(3)) for name in "abc"}),
        (streak, lambda: {"calls": 0}),
        (schedule, lambda: {"calls": 0, "level": 1}),
        (window, lambda: {"recent": collections.deque(maxlen=7)}),
        (window, lambda: {"recent": collections.deque(maxlen=700)}),
        (largest_size, lambda: {"size": 0}),
        (counter_in_numpy, lambda: {"calls": np.zeros(1, np.float32)}),
        (counter_in_a_buffer, lambda: {"calls": nn.Buffer(torch.tensor(0))}),
    ],
)
def test_it_is_refused(forward, members):
    axes = {} if forward is delay_line_in_place else {"x": [0]}
    with pytest.raises(tsonnx.ExportError, match="state"):
        tsonnx.export(module(forward, **members()), randn(3), input_names=["x"], dynamic_axes=axes)


def test_an_array_is_left_as_it_was():
    model = module(counter_in_numpy, calls=np.zeros(1, np.float32))
    with pytest.raises(tsonnx.ExportError):
        tsonnx.export(model, randn(3))
    assert model.calls == 0


def test_a_log_that_nothing_reads_is_no_state():
    def forward(self, x):
        self.log.append(x)
        return x * 2

    model = module(forward, log=[])
    assert_right(exported(model, randn(3)), model, randn(3))


def test_statistics_that_a_program_updates_are_not_dropped():
    def forward(self, x):
        nn.functional.batch_norm(x, self.mean, self.variance, training=True)
        return self.mean + x

    model = module(forward, mean=nn.Buffer(torch.zeros(3)), variance=nn.Buffer(torch.ones(3)))
    with pytest.raises(tsonnx.ExportError, match="statistics"):
        tsonnx.export(torch.export.export(model, (randn(4, 3),)))
