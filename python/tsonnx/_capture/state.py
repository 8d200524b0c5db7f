"""Tells state, which a file cannot keep, from caches, scratch space and statistics that no result reads."""

import contextlib
import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tsonnx._capture.containers import find, nested
from tsonnx._capture.recorder import CONTENTS, VARIES, Recorder
from tsonnx._capture.snapshot import WHOLE, Change
from tsonnx._capture.symbols import Node, plain, symbol
from tsonnx._capture.tape import Kind, Recording
from tsonnx._diagnostics import Diagnostic, ExportError, NotAFunction


class Path(NamedTuple):
    """One way through the model, and the attributes that it changes."""

    leaves: Sequence[Any]
    answers: Mapping[int, Any]
    changed: frozenset[str]


class Suspects:
    """The attributes that calls have changed, and the tensors that they have written to.

    The next call is recorded with each as a source of its own.
    """

    def __init__(
        self,
        changes: Sequence[Change],
        written: Sequence[Change],
        last: Recorder,
        first_source: int,
        earlier: "Suspects | None" = None,
    ) -> None:
        rebound = {change.place for change in changes}
        written = [change for change in written if change.place not in rebound]
        self._all = {first_source << i: change for i, change in enumerate([*changes, *written])}
        self._before_write = {
            source: [tensor.detach().clone() for tensor in find(Tensor, change.value)]
            for source, change in self._all.items()
            if change.place not in rebound
        }
        contents = CONTENTS | (earlier._with_contents if earlier else 0)
        self._with_contents: int = sum(s for s, c in self._all.items() if _sources(last, c.value) & contents)
        self._reads = _count_reads(last)

    def mark(self, recorder: Recorder) -> None:
        for source, change in self._all.items():
            for tensor in find(Tensor, _contents(change.value)):
                recorder.outside_sources.set(tensor, VARIES | source | (recorder.outside_sources.get(tensor) or 0))
            recorder.container_sources[id(change.holder if change.key is WHOLE else change.value)] = source
            if change.key is not WHOLE and type(number := plain(change.value)) in (int, float) and abs(number) < 2**63:
                step = recorder.add_operator("aten::ScalarImplicit.", (torch.tensor(number),), VARIES | source)
                change.holder[change.key] = symbol(Node(recorder, step, number))

    def state(self, recording: Recording, recorder: Recorder, changes: Sequence[Change]) -> list[Change]:
        """Those that a result of this call or a later one needs, and that hold the inputs' data or go on changing.

        The tape shows what is written in place, but not a branch on it that seemed to be one on a constant.
        """
        later = {change.place: change.value for change in changes}
        needed = self._with_origins(recording.sources_read | recording.sources_returned, recorder, later)
        branches = recording.sources_read if _count_reads(recorder) > self._reads else 0
        return [
            change
            for source, change in self._all.items()
            if source & (branches if source in self._before_write else needed) and self._varies(source, later)
        ]

    def settled_tensors(self, recorder: Recorder, changes: Sequence[Change]) -> list[Tensor]:
        """Those that every call writes the same to."""
        later = {change.place: change.value for change in changes}
        varying = CONTENTS | sum(source for source in self._all if self._varies(source, later))
        return [
            tensor
            for source in self._before_write
            if not self._with_origins(source, recorder, later) & varying
            for tensor in find(Tensor, self._all[source].value)
        ]

    def _varies(self, source: int, later: Mapping[Any, Any]) -> bool:
        change = self._all[source]
        if source & self._with_contents:
            return True
        if source in self._before_write:
            return not are_close(self._before_write[source], change.value, exactly=True)
        return not are_close(_contents(change.value), _contents(later.get(change.place)))

    def _with_origins(self, sources: int, recorder: Recorder, later: Mapping[Any, Any]) -> int:
        """Adds what flows into them over any number of calls, as along a delay line."""
        origins = {s: _sources(recorder, later.get(c.place, c.value)) for s, c in self._all.items()}
        while reached := [source for source in origins if source & sources]:
            for source in reached:
                sources |= origins.pop(source)
        return sources


def outline(changes: Sequence[Change]) -> dict[Any, Any]:
    """Which places have changed, and where tensors and names are in them. It stays once a model has warmed up."""

    def kind(leaf: Any) -> Any:
        return leaf if isinstance(leaf, (str, enum.Enum)) else isinstance(leaf, Tensor)

    return {change.place: nested(kind, _contents(change.value)) for change in changes}


def _count_reads(recorder: Recorder) -> int:
    return sum(step.kind in (Kind.GUARD, Kind.PIN) for step in recorder.steps)


def _contents(value: Any) -> Any:
    """With a plain object, such as a cache that the call has made, as a dict."""
    if isinstance(value, (Tensor, torch.nn.Module)) or type(getattr(value, "__dict__", None)) is not dict:
        return plain(value)
    return plain(value) if hasattr(value, "node") else plain(vars(value))


def _sources(recorder: Recorder, value: Any) -> int:
    with contextlib.suppress(ExportError):
        return recorder.sources_of([value, _contents(value)])
    return CONTENTS


def are_close(a: Any, b: Any, *, exactly: bool = False) -> bool:
    """In all their tensors and numbers, but for rounding."""
    first, second = find((Tensor, int, float), a), find((Tensor, int, float), b)
    try:
        tolerance = 0 if exactly else None
        torch.testing.assert_close(first, second, rtol=tolerance, atol=tolerance, equal_nan=True)
    except (AssertionError, TypeError):
        return False
    return True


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
