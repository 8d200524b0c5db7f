"""Calls a model again after each kind of call, to see whether it keeps state."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx._capture import calls, patches, state
from tsonnx._capture.recorder import Recorder, current
from tsonnx._capture.runner import Runner
from tsonnx._capture.snapshot import Change
from tsonnx._capture.tape import Kind, Recording
from tsonnx._diagnostics import Diagnostic, NotAFunction
from tsonnx._nested import Leaf

_MOST_WARMING_CALLS = 24


class StateCheck:
    def __init__(self, runner: Runner) -> None:
        self.harmless_state: set[str] = set()  # tensors that every call sets to the same
        self.changes_itself = False
        self._runner, self._draws = runner, False
        self._at_other_sizes: collections.deque[Sequence[Leaf]] = collections.deque(maxlen=3)  # of the self-check
        self._paths: dict[tuple[Any, ...], state.Path] = {}  # by the answers to their guards

    def note_sizes(self, leaves: Sequence[Leaf]) -> None:
        pairs = zip(leaves, self._runner.examples, strict=True)
        if any(isinstance(a, Tensor) and isinstance(b, Tensor) and a.shape != b.shape for a, b in pairs):
            self._at_other_sizes.append(leaves)

    def note_path(
        self, recording: Recording, leaves: Sequence[Leaf], answers: Mapping[int, Any], changes: list[Change]
    ) -> None:
        if recording.exception is None:
            guards = tuple((step.site, step.detail.answer) for step in recording.steps if step.kind is Kind.GUARD)
            self._paths.setdefault(guards, state.Path(leaves, answers, frozenset(change.path for change in changes)))

    def record_stateless(self) -> Recording:
        """If a call changes anything or draws random numbers, a second call shows whether that matters."""
        snapshot = self._runner.snapshot
        try:
            first, recorder = self._runner.record_examples()
            changes, written = snapshot.changes(), snapshot.written()
            self.changes_itself = bool(changes or written)
            self._paths.clear()
            self.note_path(first, self._runner.examples, {}, changes)
            if not self.changes_itself and not first.draws:
                return first
            second = self._check_later_calls(first, recorder)
        except BaseException:
            snapshot.restore()
            raise
        snapshot.restore()
        if changes and not self._starts_afresh(first, second):
            self._runner.keep(changes, written)
            try:
                return self._runner.record_examples()[0]
            finally:
                snapshot.restore()
        return first

    def is_stateless(self) -> bool:
        """Whether plain calls on the examples agree, and change nothing that the recorder has not cleared."""
        try:
            current.is_exporting = True
            results = []
            for _ in range(2):  # the snapshot does not show what TorchScript sets
                with torch.no_grad(), torch.random.fork_rng(devices=[]):
                    outputs = self._runner.outputs(self._runner.copies(self._runner.examples))
                    results.append([calls.as_tensor(leaf).clone() for _, leaf in outputs])
            return state.are_close(*results) and (not self._runner.snapshot.changes() or self._runner.is_exploring)
        except Exception:
            return False
        finally:
            current.is_exporting = False
            self._runner.snapshot.restore()

    def check_across_paths(self) -> None:
        """The example's own path is checked as it is recorded. Any other may leave state too, or read it."""
        paths = list(self._paths.values())
        writers = {path.changed: path for path in paths if path.changed}.values()
        pairs = [(path, path) for path in paths[1:] if path.changed]
        for writer, reader in pairs + [(w, r) for w in writers for r in paths if w is not r]:
            try:
                self._check_call_after(writer, reader)
            finally:
                self._runner.reset()
        if self.changes_itself and not self._draws:
            self._check_example_after(self._at_other_sizes)

    def _check_example_after(self, others: Iterable[Sequence[Leaf]]) -> None:
        """A model may remember the largest size that it has seen. Only a cache may do that."""
        fresh = self._runner.unrecorded(self._runner.examples)
        for leaves in others:
            after = self._runner.unrecorded(self._runner.examples, after=leaves)
            changes = self._runner.last_changes
            if changes and fresh is not None and after is not None and not state.are_close(fresh, after):
                raise state.KeepsState(changes, patches.lines_of_assignments)

    def _check_call_after(self, writer: state.Path, reader: state.Path) -> None:
        fresh, recorder = self._runner.record(reader.leaves, reader.answers)
        answers = recorder.contents_read
        if writer is not reader:
            self._runner.snapshot.restore()
            recorder = self._runner.record(writer.leaves, writer.answers)[1]
        if not (changes := self._runner.snapshot.changes()):
            return
        suspects = state.Suspects(changes, (), recorder, self._runner.source_of(len(self._runner.examples)))
        second, recorder = self._runner.record(reader.leaves, {}, suspects, answers if fresh.was_told else ())
        if fresh.was_told and second.exception is not None:
            return
        # A cache may be built anew for other sizes.
        later = self._runner.snapshot.changes() if writer is reader else changes
        self._check_second_call(fresh, second, suspects.state(second, recorder, later), changes)

    def _check_later_calls(self, first: Recording, recorder: Recorder) -> Recording:
        """Goes on while a call changes more than the last, as one that fills a window does. Gives the last."""
        snapshot, suspects = self._runner.snapshot, None
        changes = snapshot.changes()
        for _ in range(_MOST_WARMING_CALLS):
            before, outline = changes, state.outline(changes)
            first_source = self._runner.source_of(len(self._runner.examples))
            suspects = state.Suspects(before, snapshot.places_of_written(), recorder, first_source, suspects)
            later, recorder = self._runner.record_examples(suspects)
            changes = snapshot.changes()
            self._check_second_call(first, later, suspects.state(later, recorder, changes), before)
            if state.outline(changes) == outline:
                break
        assert suspects is not None
        settled = {id(tensor) for tensor in suspects.settled_tensors(recorder, changes)}
        self.harmless_state = {
            path
            for path, value, _ in self._runner.attributes
            if id(value) in settled and not snapshot.is_reshaped(value)
        }
        self._draws = bool(later.draws)
        return later

    def _check_second_call(
        self, first: Recording, second: Recording, kept: list[Change], changes: list[Change]
    ) -> None:
        if first.draws and not second.draws:  # it has drawn its weights
            return
        if not kept and changes and not first.draws and not state.are_close(first.outputs, second.outputs):
            kept = changes
        if kept:
            raise state.KeepsState(kept, patches.lines_of_assignments)
        for (one, site), (other, _) in zip(first.draws, second.draws, strict=False):
            if one and one == other:
                reason = "the model sets its random seed, so every call draws the same numbers, which a file cannot"
                hint = "draw them once, and keep them in a buffer"
                raise NotAFunction([Diagnostic(reason, hint, file=site[0], line=site[1], module_path=site[2])])

    def _starts_afresh(self, first: Recording, second: Recording) -> bool:
        """Whether the first call can be made again. It cannot if it has initialised the model for good."""
        if first.draws and not second.draws:
            return False
        outputs = self._runner.unrecorded(self._runner.examples)
        return outputs is not None and (bool(first.draws) or state.are_close(outputs, first.outputs))
