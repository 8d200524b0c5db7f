"""Where in the model's code something happens."""

import math
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import torch

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_TORCH = os.path.dirname(torch.__file__) + os.sep
_PLUMBING = (_PACKAGE, *(_TORCH + name for name in ("overrides.py", "_ops.py", "_tensor.py", "__init__.py")))
_MAX_LANDMARKS = 12


def is_ours(path: str) -> bool:
    return path.startswith(_PACKAGE)


def is_framework(path: str) -> bool:
    return path.startswith((_PACKAGE, _TORCH))


def caller() -> FrameType:
    """The innermost frame that does more than pass a call on to the recorder."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PLUMBING):
        frame = frame.f_back
    return frame


class Blame:
    """Finds the innermost line inside a frame that is not PyTorch's, or else PyTorch's own."""

    def __init__(self, outermost: FrameType) -> None:
        self._outermost = outermost
        self._framework_files: set[str] = set()
        self._lines: dict[tuple[int, int], tuple[str, int, CodeType]] = {}  # since f_lineno searches the whole function

    def line(self) -> tuple[str, int]:
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self._outermost:
            if (path := frame.f_code.co_filename) not in self._framework_files:
                if not is_framework(path):
                    break
                self._framework_files.add(path)
            frame = frame.f_back
        if frame is None or frame is self._outermost:
            frame = caller()
        code = frame.f_code
        key = id(code), frame.f_lasti
        return (self._lines.get(key) or self._lines.setdefault(key, (code.co_filename, frame.f_lineno, code)))[:2]


def landmarks(frame: FrameType, *, keys: bool) -> list[float]:
    """Numbers that the function at hand names, or with `keys` those that are keys of the tables that it names.

    They only add values at which a pin is tested.
    """
    variables, owner = frame.f_locals, getattr(frame.f_locals.get("self"), "__dict__", {})
    named = [table.get(name) for table in (owner, frame.f_globals) for name in frame.f_code.co_names]
    named += [getattr(value, "__self__", value) for value in variables.values() if _is_plain(value)]
    if keys:
        named = [list(table)[:_MAX_LANDMARKS] for table in named if isinstance(table, (dict, set, frozenset))]
    return list(dict.fromkeys([*_numbers(frame.f_code.co_consts, 3), *_numbers(named, 3 if keys else 1)]))[
        :_MAX_LANDMARKS
    ]


def _is_plain(value: Any) -> bool:
    return type(value) in (int, float, dict, set, frozenset, type(len))


def _numbers(value: Any, depth: int) -> Iterator[float]:
    if type(value) in (int, float) and abs(value) < 2**53 and math.isfinite(value):
        yield float(value)
    elif depth > 0 and isinstance(value, (list, tuple, frozenset)):
        for item in value:
            yield from _numbers(item, depth - 1)
