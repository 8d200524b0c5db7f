"""A number is a tensor while it is traced, so code that tests its type can take another path than in PyTorch."""

import builtins
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import torch

from tsonnx import _callers
from tsonnx._native import Tracer

_isinstance = builtins.isinstance


@contextlib.contextmanager
def noting_misled_tests(tracer: Tracer) -> Iterator[list[tuple[str, int]]]:
    """Gives the file and line of each call of isinstance whose answer tracing has changed."""
    misled: list[tuple[str, int]] = []

    def watched(value: Any, kinds: Any, /) -> bool:
        answer = _isinstance(value, kinds)
        if type(value) is torch.Tensor and torch._C._is_tracing():
            frame = sys._getframe(2 if sys._getframe(1).f_code is torch.is_tensor.__code__ else 1)
            if not _callers.is_framework(frame.f_code.co_filename) and _differs(tracer, value, kinds, answer):
                misled.append((frame.f_code.co_filename, frame.f_lineno))
        return answer

    before, builtins.isinstance = builtins.isinstance, watched
    try:
        yield misled
    finally:
        builtins.isinstance = before


def _differs(tracer: Tracer, tensor: torch.Tensor, kinds: Any, answer: bool) -> bool:
    with torch._C.DisableTorchFunction():
        if tensor.dim() > 0:
            return False
        number = 0.0 if tensor.is_floating_point() else False if tensor.dtype == torch.bool else 0
        return _isinstance(number, kinds) != answer and tracer.is_number(tensor)
