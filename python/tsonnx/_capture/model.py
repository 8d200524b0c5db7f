"""An nn.Module or a function, as the library needs it: to be recorded and run again and again, and left as it was."""

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _native, _programs
from tsonnx._call import Call
from tsonnx._capture import calls, torch_export
from tsonnx._capture.functions import NeedsAutograd
from tsonnx._capture.modules import Role
from tsonnx._capture.runner import Runner
from tsonnx._capture.state_check import StateCheck
from tsonnx._capture.tape import Recording
from tsonnx._nested import Leaf

_MOST_TRIED_KEPT = 24


class EagerModel:
    def __init__(self, runner: Runner, mode: _native.Mode) -> None:
        self.runner, self.state, self.inputs = runner, StateCheck(runner), runner.inputs
        may_train = mode in (_native.Mode.TRAINING, _native.Mode.PRESERVE)
        self.is_in_eval_mode = not may_train or not any(module.training for module in runner.modules)
        self.tried: collections.deque[Sequence[Leaf]] = collections.deque(maxlen=_MOST_TRIED_KEPT)  # the last inputs

    def for_function(self, function: Callable[..., Any], call: Call, options: _native.Options) -> "EagerModel":
        """The same model, as another function calls it."""
        own = self.runner
        return EagerModel(Runner(function, own.modules, call, options, own.snapshots, own.interrupts), options.mode)

    def attributes(self) -> list[tuple[str, Any, Role]]:
        return self.runner.attributes

    def record_example(self) -> Recording:
        """A number that Python itself uses is a constant, and the model is recorded again."""
        if any(torch.nn.parameter.is_lazy(value) for _, value, _ in self.runner.attributes):
            self.runner.initialize_lazy_modules()
        while True:
            try:
                recording = self.state.record_stateless()
            except NeedsAutograd:
                self.runner.uses_autograd = True
                continue
            finally:
                self.runner.symbols.retire()
            for_tensors_alone = recording.sources_returned & ~recording.sources_read
            followed = {i for i in self.runner.followed_numbers if for_tensors_alone & self.runner.source_of(i)}
            if followed == self.runner.followed_numbers:
                self.runner.is_exploring = True
                return recording
            self.runner.followed_numbers = followed

    def record(self, leaves: Sequence[Leaf], answers: Mapping[int, Any]) -> Recording:
        self.tried.append(leaves)
        try:
            recording, recorder = self.runner.record(leaves, answers)
            self.state.note_path(recording, leaves, answers, self.runner.snapshot.changes())
        finally:
            self.runner.reset()
        # It must be the model that rejects these inputs, and not the recorder.
        was_truthful = not recorder.was_told and not recorder.could_not_tell
        if recording.exception and was_truthful and self.runner.unrecorded(leaves) is not None:
            raise calls.failure(recording.exception, "the model runs on other inputs, but not while it is recorded")
        return recording

    def through_torch_export(self, dynamic_axes: Sequence[Sequence[int]]) -> _programs.Serialized:
        try:
            return torch_export.capture(self.runner.outputs, self.runner.modules, self.inputs, dynamic_axes)
        finally:
            self.runner.snapshot.restore()
            self.runner.interrupts.check()

    def run(self, leaves: Sequence[Leaf]) -> list[Tensor]:
        return self.runner.run(leaves)

    def rerun(self, leaves: Sequence[Leaf], as_second_call: bool) -> list[Tensor] | None:
        self.state.note_sizes(leaves)
        is_second = as_second_call and self.state.changes_itself
        return self.runner.unrecorded(leaves, after=self.runner.examples if is_second else None)
