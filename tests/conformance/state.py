"""Models that keep state from one call to the next. The inputs are consecutive calls, and the state is fed back."""

from typing import Optional

import torch
from torch import Tensor, nn, randn

from helpers import module, scripted, varying


def streaming(model, *calls):
    case = varying(model, *calls)
    case.options["state"] = True
    return case


def case_buffer_written_in_place():
    """A running level starts from the buffer's value, which is not zero."""

    def forward(self, x):
        self.level.mul_(0.5).add_(x)
        return self.level * 1

    return streaming(module(forward, level=nn.Buffer(randn(4))), randn(4), randn(4), randn(4))


def case_causal_convolution_keeps_context():
    """Chunks of any length give what the whole signal would."""

    def forward(self, chunk):
        padded = torch.cat([self.context, chunk], 2)
        self.context = padded[:, :, -4:]
        return self.conv(padded)

    model = module(forward, conv=nn.Conv1d(2, 3, 3, dilation=2), context=torch.zeros(1, 2, 4))
    return streaming(model, randn(1, 2, 6), randn(1, 2, 2), randn(1, 2, 9))


def case_hidden_state_starts_as_none():
    """An eager model whose state is None before the first call."""

    def forward(self, x):
        y, self.hidden = self.gru(x, self.hidden)
        return y

    return streaming(module(forward, gru=nn.GRU(3, 4), hidden=None), randn(5, 2, 3), randn(1, 2, 3), randn(3, 2, 3))


def case_scripted_cache_grows():
    """A cache that gains a row for each token."""

    def forward(self, x):
        self.keys = torch.cat([self.keys, x])
        return (x @ self.keys.t()).softmax(-1) @ self.keys

    return streaming(scripted(forward, keys=torch.zeros(0, 4)), randn(3, 4), randn(1, 4), randn(2, 4))


def case_scripted_state_resets_when_the_batch_changes():
    """As in a voice detector: an empty placeholder, and an int that remembers the batch."""

    def forward(self, x):
        if self.batch != x.size(0):
            self.state = torch.zeros([0])
        if len(self.state):
            h, c = self.cell(x, (self.state[0], self.state[1]))
        else:
            h, c = self.cell(x)
        self.state, self.batch = torch.stack([h, c]), x.size(0)
        return h

    model = scripted(forward, cell=nn.LSTMCell(3, 4), state=torch.zeros([0]), batch=0)
    return streaming(model, randn(2, 3), randn(2, 3), randn(5, 3), randn(5, 3))


class Smoother(nn.Module):
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.last, self.calls = None, 0

    def forward(self, x):
        last = self.last
        y = x if last is None else 0.9 * last + 0.1 * x
        self.last, self.calls = y, self.calls + 1
        return y * self.calls


def case_scripted_optional_and_counter_in_submodules():
    """Two instances of one class each have their own state."""
    return streaming(torch.jit.script(nn.Sequential(Smoother(), nn.Tanh(), Smoother()).eval()), *randn(4, 3))


def case_loop_state_starts_as_empty_placeholder():
    """Within one call, a state that is zeros([0]) until the first trip gives it three axes exports as a Loop."""

    def forward(self, x):
        state = torch.zeros([0])
        outputs: list[Tensor] = []
        for i in range(x.size(1)):
            if len(state):
                h, c = self.cell(x[:, i], (state[0], state[1]))
            else:
                h, c = self.cell(x[:, i])
            state = torch.stack([h, c])
            outputs.append(h)
        return torch.cat(outputs, 1)

    return varying(scripted(forward, cell=nn.LSTMCell(3, 4)), randn(1, 2, 3), randn(2, 5, 3))


def case_wrapper_passes_the_state_itself():
    """A wrapper that sets the state first, and returns it, keeps none."""

    def inner(self, x):
        self.level = self.level * 0.5 + x
        return self.level.tanh()

    def forward(self, x, level):
        self.inner.level = level
        return self.inner(x), self.inner.level

    return varying(
        module(forward, inner=scripted(inner, level=torch.zeros(2))), (randn(2), randn(2)), (randn(5), randn(5))
    )
