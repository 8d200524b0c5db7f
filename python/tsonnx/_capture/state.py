"""Tells state, which a file cannot keep, from caches, scratch space and statistics that no result reads."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tsonnx._capture.recorder import CONTENTS, VARIES, Recorder
from tsonnx._capture.snapshot import WHOLE, Change
from tsonnx._capture.symbols import Node, plain, symbol
from tsonnx._capture.tape import Recording, find
from tsonnx._diagnostics import Diagnostic, ExportError, NotAFunction


class Path(NamedTuple):
    """One way through the model, and the attributes that it changes."""

    leaves: Sequence[Any]
    answers: Mapping[int, Any]
    changed: frozenset[str]


class Suspects:
    """The attributes that a first call has changed. A second call is recorded with each as a source of its own."""

    def __init__(self, changes: Sequence[Change], first: Recorder, first_source: int) -> None:
        self._changes = changes
        self._sources = [first_source << i for i in range(len(changes))]
        self._holds_contents = [_holds_contents(first, change.value) for change in changes]

    def mark(self, recorder: Recorder) -> None:
        for change, source in zip(self._changes, self._sources, strict=True):
            for tensor in find(Tensor, _contents(change.value)):
                recorder.outside_sources.set(tensor, VARIES | source | (recorder.outside_sources.get(tensor) or 0))
            if change.key is not WHOLE and type(number := plain(change.value)) in (int, float) and abs(number) < 2**63:
                step = recorder.add_operator("aten::ScalarImplicit.", (torch.tensor(number),), VARIES | source)
                change.holder[change.key] = symbol(Node(recorder, step, number))

    def state(self, second: Recording, changes: Sequence[Change]) -> list[Change]:
        """Those that the second call has read, and that hold the inputs' data or go on changing."""
        later = {change.place: change.value for change in changes}
        return [
            change
            for change, source, holds_contents in zip(self._changes, self._sources, self._holds_contents, strict=True)
            if source & (second.sources_read | second.sources_returned)
            and (holds_contents or not are_close(_contents(change.value), _contents(later.get(change.place))))
        ]


def _contents(value: Any) -> Any:
    """With a plain object, such as a cache that the call has made, as a dict."""
    if isinstance(value, (Tensor, torch.nn.Module)) or type(getattr(value, "__dict__", None)) is not dict:
        return plain(value)
    return plain(value) if hasattr(value, "node") else plain(vars(value))


def _holds_contents(recorder: Recorder, value: Any) -> bool:
    with contextlib.suppress(ExportError):
        return bool(recorder.sources_of([value, _contents(value)]) & CONTENTS)
    return True


def are_close(a: Any, b: Any) -> bool:
    """In all their tensors and numbers, but for rounding."""
    first, second = find((Tensor, int, float), a), find((Tensor, int, float), b)
    try:
        torch.testing.assert_close(first, second, equal_nan=True)
    except (AssertionError, TypeError):
        return False
    return True


def same_bytes(a: Mapping[int, torch.UntypedStorage], b: Mapping[int, torch.UntypedStorage]) -> set[int]:
    def as_tensor(storage: torch.UntypedStorage) -> Tensor:
        return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)

    return {key for key in a.keys() & b.keys() if as_tensor(a[key]).equal(as_tensor(b[key]))}


class KeepsState(NotAFunction):
    """One call sets these, and the next reads them."""

    def __init__(self, changes: Sequence[Change], lines: Mapping[Any, tuple[str, int]]) -> None:
        """`lines` are where attributes of modules were last set, by their names."""
        names = ", ".join(repr(change.path) for change in changes)
        reason = f"one call sets {names} and the next reads it, but an ONNX file keeps no state"
        hint = "export with state=True, which gives the file an input and an output for it"
        file, line = next((lines[change.key] for change in changes if change.key in lines), ("", 0))
        super().__init__([Diagnostic(reason, hint, file=file, line=line)])
        self.changes = changes

    def __reduce__(self) -> tuple[Any, ...]:
        return NotAFunction, (self.diagnostics,)
