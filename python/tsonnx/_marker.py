"""Notes in a trace what Python has read from it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from tsonnx import _callers
from tsonnx._native import Tracer

_TRACER_KEY = torch._C._dispatch_key_parse("Tracer")


class Marker:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._unrounded: Any = WeakIdKeyDictionary()

    def is_number(self, value: Any) -> bool:
        return isinstance(value, Tensor) and value.dim() == 0 and self._tracer.is_number(value)

    def correct(self, number: Tensor, value: Any) -> None:
        """Gives a traced number the value that it has in Python, as nearly as its dtype can."""
        with untraced():
            if isinstance(value, bool):
                number.fill_(value)
            elif isinstance(value, float) and number.is_floating_point():
                self._unrounded[number] = torch.tensor(value, dtype=torch.float64)
                number.copy_(self._unrounded[number])

    def unrounded(self, tensor: Tensor) -> Tensor:
        """Call this untraced. A number that has been written to since is as it stands."""
        exact = self._unrounded.get(tensor)
        return exact if exact is not None and exact.to(tensor.dtype).equal(tensor) else tensor

    def in_float64(self, number: Any) -> Any:
        """Traced, and with the value that it has in Python."""
        if not isinstance(number, Tensor):
            return number
        wide = number.to(torch.float64, copy=True)
        with untraced():
            wide.copy_(self.unrounded(number))
        return wide

    def value_of(self, number: Any) -> Any:
        with untraced():
            return self.unrounded(number).item() if isinstance(number, Tensor) else number

    def as_numbers(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return tuple(map(self.as_numbers, value))
        if not self.is_number(value):
            return value
        self.mark("argument", value)
        return self.value_of(value)

    def mark(self, how: str, *values: Any) -> None:
        frame = _callers.caller(outside_functional=how == "argument")  # whoever gave the argument can change it
        if not (_callers.only_checks(frame) or _callers.only_checks(_callers.caller())):
            for value in values:
                if isinstance(value, Tensor):
                    self._tracer.mark_baked(value, how, _callers.in_library(frame))

    def note_branch(self, *conditions: Any) -> None:
        """For what seldom changes a result, and so is at worst a warning."""
        if not _callers.only_checks(_callers.caller()):
            for condition in conditions:
                self._tracer.mark_baked(condition, "minor branch", False)

    def note_count(self, how: str, count: Any) -> None:
        """The declared shapes often allow more numbers of pieces than the model is meant for, so this is a warning."""
        self._tracer.mark_baked(count, how, True)


def flat(data: Any) -> Iterator[Any]:
    if isinstance(data, (list, tuple)):
        for item in data:
            yield from flat(item)
    else:
        yield data


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    if torch._C._dispatch_tls_is_dispatch_key_excluded(_TRACER_KEY):  # as in torch.Tensor([n])
        yield
        return
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined]
