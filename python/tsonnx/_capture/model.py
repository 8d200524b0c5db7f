"""An nn.Module or a function, as the library needs it: to be recorded and run again and again, and left as it was."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _native, _programs, _torch
from tsonnx._call import Call
from tsonnx._capture import calls, patches, state, torch_export
from tsonnx._capture.functions import NeedsAutograd
from tsonnx._capture.modules import Modules, Role
from tsonnx._capture.operators import Protecting
from tsonnx._capture.recorder import FIRST_FREE_SOURCE, VARIES, Recorder, current
from tsonnx._capture.scripts import Scripts
from tsonnx._capture.snapshot import Change, Snapshot
from tsonnx._capture.survivors import Survivors
from tsonnx._capture.symbolic_functions import SymbolicFunctions
from tsonnx._capture.symbols import SYMBOLS, plain
from tsonnx._capture.tape import Kind, Recording, find
from tsonnx._diagnostics import Diagnostic, NotAFunction
from tsonnx._interrupts import Interrupts
from tsonnx._nested import Leaf, hidden_tensors, named_leaves

_MOST_TRIED_KEPT = 24
_MOST_WARMING_CALLS = 24


def trains(mode: _native.Mode) -> bool:
    return mode in (_native.Mode.TRAINING, _native.Mode.PRESERVE)


class EagerModel:
    def __init__(
        self,
        function: Callable[..., Any],
        modules: Modules,
        call: Call,
        options: _native.Options,
        snapshots: list[Snapshot],
        interrupts: Interrupts,
    ) -> None:
        """The last snapshot is of the model as each call must find it."""
        self.inputs = call.named_leaves()
        self.warnings: list[Diagnostic] = []
        self.harmless_state: set[str] = set()  # tensors that every call sets to the same
        self.followed_numbers = {i for i, (_, leaf) in enumerate(self.inputs) if not isinstance(leaf, Tensor)}
        self._function, self._call = function, call
        self.is_in_eval_mode = not any(module.training for module in modules) or not trains(options.mode)
        self._weights_vary = not options.export_params or options.keep_initializers_as_inputs
        self._snapshots, self._snapshot = snapshots, snapshots[-1]
        self._examples = [leaf for _, leaf in self.inputs]
        self._modules, self._attributes = modules, list(modules.attributes())
        self._operators: dict[str, _native.Operator] = {}
        self._scripts = Scripts(self._snapshot, options.mode)
        self._symbolic_functions = SymbolicFunctions()
        self._symbols, self._interrupts = Survivors(), interrupts
        self._changes_itself = self._uses_autograd = self._draws = False
        self._at_other_sizes: collections.deque[Sequence[Leaf]] = collections.deque(maxlen=3)  # of the self-check
        self._last_changes: list[Change] = []
        self._apply = interrupts.guard(self._apply_unguarded)
        self.tried: collections.deque[Sequence[Leaf]] = collections.deque(maxlen=_MOST_TRIED_KEPT)  # the last inputs
        self._paths: dict[tuple[Any, ...], state.Path] = {}  # by the answers to their guards
        self._is_exploring = False  # past the example, where the model may give up on what it is given or told

    def for_function(self, function: Callable[..., Any], call: Call, options: _native.Options) -> "EagerModel":
        """The same model, as another function calls it."""
        return EagerModel(function, self._modules, call, options, self._snapshots, self._interrupts)

    @property
    def snapshot(self) -> Snapshot:
        return self._snapshot

    def attributes(self) -> list[tuple[str, Any, Role]]:
        return self._attributes

    def record_example(self) -> Recording:
        """A number that Python itself uses is a constant, and the model is recorded again."""
        if any(torch.nn.parameter.is_lazy(value) for _, value, _ in self._attributes):
            self._initialize_lazy_modules()
        while True:
            try:
                recording = self._record_stateless()
            except NeedsAutograd:
                self._uses_autograd = True
                continue
            finally:
                self._symbols.retire()
            for_tensors_alone = recording.sources_returned & ~recording.sources_read
            followed = {i for i in self.followed_numbers if for_tensors_alone & self._source_of(i)}
            if followed == self.followed_numbers:
                self._is_exploring = True
                return recording
            self.followed_numbers = followed

    def record(self, leaves: Sequence[Leaf], answers: Mapping[int, Any]) -> Recording:
        self.tried.append(leaves)
        try:
            recording, recorder = self._record(leaves, answers)
            self._note_path(recording, leaves, answers, self._snapshot.changes())
        finally:
            self._snapshot.restore()
            self._symbols.retire()
        # It must be the model that rejects these inputs, and not the recorder.
        was_truthful = not recorder.was_told and not recorder.could_not_tell
        if recording.exception and was_truthful and self._unrecorded(leaves) is not None:
            raise calls.failure(recording.exception, "the model runs on other inputs, but not while it is recorded")
        return recording

    def through_torch_export(self, dynamic_axes: Sequence[Sequence[int]]) -> _programs.Serialized:
        try:
            return torch_export.capture(self._outputs, self._modules, self.inputs, dynamic_axes)
        finally:
            self._snapshot.restore()
            self._interrupts.check()

    def is_stateless(self) -> bool:
        """Whether plain calls on the examples agree, and change nothing that the recorder has not cleared."""
        try:
            current.is_exporting = True
            results = []
            for _ in range(2):  # the snapshot does not show what TorchScript sets
                with torch.no_grad(), torch.random.fork_rng(devices=[]):
                    outputs = self._outputs(self._copies(self._examples))
                    results.append([calls.as_tensor(leaf).clone() for _, leaf in outputs])
            return state.are_close(*results) and (not self._snapshot.changes() or self._is_exploring)
        except Exception:
            return False
        finally:
            current.is_exporting = False
            self._snapshot.restore()

    def check_state_across_paths(self) -> None:
        """The example's own path is checked as it is recorded. Any other may leave state too, or read it."""
        paths = list(self._paths.values())
        writers = {path.changed: path for path in paths if path.changed}.values()
        pairs = [(path, path) for path in paths[1:] if path.changed]
        for writer, reader in pairs + [(w, r) for w in writers for r in paths if w is not r]:
            try:
                self._check_call_after(writer, reader)
            finally:
                self._snapshot.restore()
                self._symbols.retire()
        if self._changes_itself and not self._draws:
            self._check_example_after(self._at_other_sizes)

    def _check_example_after(self, others: Iterable[Sequence[Leaf]]) -> None:
        """A model may remember the largest size that it has seen. Only a cache may do that."""
        fresh = self._unrecorded(self._examples)
        for leaves in others:
            after = self._unrecorded(self._examples, after=leaves)
            if self._last_changes and fresh is not None and after is not None and not state.are_close(fresh, after):
                raise state.KeepsState(self._last_changes, patches.lines_of_assignments)

    def _check_call_after(self, writer: state.Path, reader: state.Path) -> None:
        fresh, recorder = self._record(reader.leaves, reader.answers)
        answers = recorder.contents_read
        if writer is not reader:
            self._snapshot.restore()
            recorder = self._record(writer.leaves, writer.answers)[1]
        if not (changes := self._snapshot.changes()):
            return
        suspects = state.Suspects(changes, (), recorder, self._source_of(len(self._examples)))
        second, recorder = self._record(reader.leaves, {}, suspects, answers if fresh.was_told else ())
        if fresh.was_told and second.exception is not None:
            return
        later = self._snapshot.changes() if writer is reader else changes  # a cache may be built anew for other sizes
        self._check_second_call(fresh, second, suspects.state(second, recorder, later), changes)

    def _note_path(
        self, recording: Recording, leaves: Sequence[Leaf], answers: Mapping[int, Any], changes: list[Change]
    ) -> None:
        if recording.exception is None:
            guards = tuple((step.site, step.detail.answer) for step in recording.steps if step.kind is Kind.GUARD)
            self._paths.setdefault(guards, state.Path(leaves, answers, frozenset(change.path for change in changes)))

    def run(self, leaves: Sequence[Leaf]) -> list[Tensor]:
        may_crash = self._uses_autograd and any(isinstance(leaf, Tensor) and leaf.numel() == 0 for leaf in leaves)
        try:
            with torch.no_grad(), Protecting(lambda _: None) if may_crash else contextlib.nullcontext():
                return self._kept([calls.as_tensor(leaf) for _, leaf in self._outputs(self._copies(leaves))])
        finally:
            self._snapshot.restore()

    def rerun(self, leaves: Sequence[Leaf], as_second_call: bool) -> list[Tensor] | None:
        if any(isinstance(a, Tensor) and a.shape != b.shape for a, b in zip(leaves, self._examples, strict=True)):  # type: ignore[union-attr]
            self._at_other_sizes.append(leaves)
        return self._unrecorded(leaves, after=self._examples if as_second_call and self._changes_itself else None)

    def _unrecorded(self, leaves: Sequence[Leaf], *, after: Sequence[Leaf] | None = None) -> list[Tensor] | None:
        try:
            current.is_exporting = True
            if after is not None:
                with torch.no_grad():
                    self._outputs(self._copies(after))
                self._last_changes = self._snapshot.changes()
            return self.run(leaves)
        except Exception:
            self._snapshot.restore()
            return None
        finally:
            current.is_exporting = False

    def _apply_unguarded(self, call: Call) -> Any:
        try:
            return call.apply(self._function)
        except SystemExit as exit:
            if not self._is_exploring:
                raise
            raise calls.Exited(exit.code) from exit

    def _source_of(self, position: int) -> int:
        return FIRST_FREE_SOURCE << position

    def _copies(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        """Of the examples' classes, and on their devices. One tensor may be given twice."""

        def copy(leaf: Any, example: Leaf) -> Any:
            if not isinstance(example, Tensor):
                return leaf
            with _torch.without_function_modes():
                tensor = leaf.detach().to(example.device, copy=True)
                if type(example) not in (Tensor, torch.nn.Parameter):
                    tensor = tensor.as_subclass(type(example))
                    vars(tensor).update(vars(example))
            return tensor

        return list(map(copy, leaves, self._examples))

    def _outputs(self, leaves: Sequence[Leaf]) -> list[tuple[str, Leaf]]:
        return _named_outputs(self._apply(self._call.with_leaves(leaves)))

    def _kept(self, outputs: list[Tensor]) -> list[Tensor]:
        """An output may be a buffer, whose writes are about to be taken back."""
        with _torch.without_function_modes():
            return [output.clone() for output in outputs] if self._snapshot.protects_any() else outputs

    def _record(
        self,
        leaves: Sequence[Leaf],
        answers: Mapping[int, Any],
        suspects: state.Suspects | None = None,
        answers_on_contents: Sequence[Any] = (),
    ) -> tuple[Recording, Recorder]:
        """Leaves the model as the call has left it."""
        recorder = Recorder(answers, self._operators, self._snapshot.protect, self._symbols.watch)
        recorder.uses_autograd, recorder.answers_on_contents = self._uses_autograd, iter(answers_on_contents)
        for _, value, role in self._attributes if self._weights_vary else ():
            if role is not Role.OTHER:
                recorder.outside_sources.set(value, VARIES)
        copies, sources = self._copies(leaves), {i: self._source_of(i) for i in self.followed_numbers}
        with torch.no_grad(), recorder.listening():
            stand_ins = calls.add_inputs(recorder, copies, sources)
            call, result = self._call.with_leaves(stand_ins), []
            if suspects:
                suspects.mark(recorder)

            def outputs() -> list[tuple[str, Leaf]]:
                result.append(self._apply(call))
                return _named_outputs(result[0])

            with patches.recording(self._modules.path_of, self._scripts, self._symbolic_functions):
                recording = calls.record(recorder, outputs)
        self._interrupts.check()  # PyTorch may have taken one for a wrong argument, and gone on
        if result and leaves is self._examples and not suspects:
            self.warnings = list(_lost_tensors(recorder, call, stand_ins, result[0]))
        recording.outputs = self._kept(recording.outputs)
        return recording, recorder

    def _record_examples(self, suspects: state.Suspects | None = None) -> tuple[Recording, Recorder]:
        recording, recorder = self._record(self._examples, {}, suspects)
        if recording.exception:
            when = "on a second call" if suspects else "while it is recorded"
            raise calls.failure(recording.exception, f"the model fails on the example inputs {when}")
        return recording, recorder

    def _record_stateless(self) -> Recording:
        """If a call changes anything or draws random numbers, a second call shows whether that matters."""
        snapshot = self._snapshot
        try:
            first, recorder = self._record_examples()
            changes, written = snapshot.changes(), snapshot.written()
            self._changes_itself = bool(changes or written)
            self._paths.clear()
            self._note_path(first, self._examples, {}, changes)
            if not self._changes_itself and not first.draws:
                return first
            second = self._check_later_calls(first, recorder)
        except BaseException:
            snapshot.restore()
            raise
        snapshot.restore()
        if changes and not self._starts_afresh(first, second):
            self._keep(changes, written)
            try:
                return self._record_examples()[0]
            finally:
                snapshot.restore()
        return first

    def _check_later_calls(self, first: Recording, recorder: Recorder) -> Recording:
        """Goes on while a call changes more than the last, as one that fills a window does. Gives the last."""
        snapshot, suspects = self._snapshot, None
        changes = snapshot.changes()
        for _ in range(_MOST_WARMING_CALLS):
            before, outline = changes, state.outline(changes)
            first_source = self._source_of(len(self._examples))
            suspects = state.Suspects(before, snapshot.places_of_written(), recorder, first_source, suspects)
            later, recorder = self._record_examples(suspects)
            changes = snapshot.changes()
            self._check_second_call(first, later, suspects.state(later, recorder, changes), before)
            if state.outline(changes) == outline:
                break
        assert suspects is not None
        settled = {id(tensor) for tensor in suspects.settled_tensors(recorder, changes)}
        self.harmless_state = {
            path for path, value, _ in self._attributes if id(value) in settled and not snapshot.is_reshaped(value)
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
        outputs = self._unrecorded(self._examples)
        return outputs is not None and (bool(first.draws) or state.are_close(outputs, first.outputs))

    def _initialize_lazy_modules(self) -> None:
        try:
            with torch.no_grad():
                self._outputs(self._copies(self._examples))
        except Exception as error:
            raise calls.failure(error, "the model fails on the example inputs") from error
        finally:
            self._keep(self._snapshot.changes(), {})

    def _keep(self, changes: list[Change], written: dict[int, torch.UntypedStorage]) -> None:
        """Leaves what a first call has set up, as any call would."""
        for change in changes:
            change.value = plain(change.value) if find(SYMBOLS, change.value) else change.value
        for snapshot in self._snapshots:
            snapshot.keep(changes, written)
        self._snapshot.restore()
        self._modules = Modules(self._modules.function)
        self._attributes = list(self._modules.attributes())


def _named_outputs(result: Any) -> list[tuple[str, Leaf]]:
    found = named_leaves(result, "output", private=False)
    if not found and (not isinstance(result, (tuple, list)) or len(result) > 0):
        raise NotAFunction([Diagnostic("the model returns no tensor or number")])
    return found


def _lost_tensors(recorder: Recorder, call: Call, inputs: Sequence[Leaf], result: Any) -> Iterator[Diagnostic]:
    """Those that the model gives to its caller, but that are no outputs."""
    warning = functools.partial(Diagnostic, hint="return it if the caller needs it", severity="warning")
    known = {id(leaf) for leaf in inputs} | {id(leaf) for _, leaf in named_leaves(result, "output", private=False)}
    for name, leaf in call.named_leaves():
        if isinstance(leaf, Tensor) and id(leaf) not in known:
            yield warning(f"the model puts `{name}` into an argument, which the caller of an ONNX file will not see")
    for name, tensor in hidden_tensors(result, "output"):
        if id(tensor) not in known and recorder.sources_of(tensor) & VARIES:
            yield warning(f"`{name}` is a private attribute of the result, and is no output of the file")
