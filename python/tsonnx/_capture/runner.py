"""Calls an eager model on copies of its inputs, plainly or under the recorder."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _native, _torch
from tsonnx._call import Call
from tsonnx._capture import calls, patches, shapes, state
from tsonnx._capture.containers import find
from tsonnx._capture.modules import Modules, Role
from tsonnx._capture.operators import Protecting
from tsonnx._capture.recorder import FIRST_FREE_SOURCE, VARIES, Recorder, current
from tsonnx._capture.scripts import Scripts
from tsonnx._capture.snapshot import Change, Snapshot
from tsonnx._capture.survivors import Survivors
from tsonnx._capture.symbolic_functions import SymbolicFunctions
from tsonnx._capture.symbols import SYMBOLS, plain
from tsonnx._capture.tape import Recording
from tsonnx._diagnostics import Diagnostic, NotAFunction
from tsonnx._interrupts import Interrupts
from tsonnx._nested import Leaf, hidden_tensors, named_leaves


class Runner:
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
        self.examples = [leaf for _, leaf in self.inputs]
        self.followed_numbers = {i for i, leaf in enumerate(self.examples) if not isinstance(leaf, Tensor)}
        self.modules, self.attributes = modules, list(modules.attributes())
        self.snapshot, self.symbols = snapshots[-1], Survivors()
        self.uses_autograd = self.separates_small_sizes = False
        self.is_exploring = False  # past the example, where the model may give up on what it is given or told
        self.last_changes: list[Change] = []  # of the last call that was made to come before another
        self.warnings: list[Diagnostic] = []
        self.snapshots, self.interrupts = snapshots, interrupts
        self._function, self._call = function, call
        self._weights_vary = not options.export_params or options.keep_initializers_as_inputs
        self._operators: dict[str, _native.Operator] = {}
        self._scripts = Scripts(self.snapshot, options.mode)
        self._symbolic_functions = SymbolicFunctions()
        self._apply = interrupts.guard(self._apply_unguarded)

    def reset(self) -> None:
        """Takes back what recorded calls have left in the model."""
        self.snapshot.restore()
        self.symbols.retire()

    def run(self, leaves: Sequence[Leaf]) -> list[Tensor]:
        may_crash = self.uses_autograd and any(isinstance(leaf, Tensor) and leaf.numel() == 0 for leaf in leaves)
        try:
            with torch.no_grad(), Protecting(lambda _: None) if may_crash else contextlib.nullcontext():
                return self._kept([calls.as_tensor(leaf) for _, leaf in self.outputs(self.copies(leaves))])
        finally:
            self.snapshot.restore()

    def unrecorded(self, leaves: Sequence[Leaf], *, after: Sequence[Leaf] | None = None) -> list[Tensor] | None:
        try:
            current.is_exporting = True
            if after is not None:
                with torch.no_grad():
                    self.outputs(self.copies(after))
                self.last_changes = self.snapshot.changes()
            return self.run(leaves)
        except Exception:
            self.snapshot.restore()
            return None
        finally:
            current.is_exporting = False

    def record(
        self,
        leaves: Sequence[Leaf],
        answers: Mapping[int, Any],
        suspects: state.Suspects | None = None,
        answers_on_contents: Sequence[Any] = (),
    ) -> tuple[Recording, Recorder]:
        """Leaves the model as the call has left it."""
        recorder = Recorder(answers, self._operators, self.snapshot.protect, self.symbols.watch)
        recorder.uses_autograd, recorder.answers_on_contents = self.uses_autograd, iter(answers_on_contents)
        for _, value, role in self.attributes if self._weights_vary else ():
            if role is not Role.OTHER:
                recorder.outside_sources.set(value, VARIES)
        copies, sources = self.copies(leaves), {i: self.source_of(i) for i in self.followed_numbers}
        with torch.no_grad(), recorder.listening():
            stand_ins = calls.add_inputs(recorder, copies, sources)
            if self.separates_small_sizes:
                with _torch.without_function_modes():
                    shapes.branch_on_sizes_0_and_1(recorder, stand_ins)
            call, result = self._call.with_leaves(stand_ins), []
            if suspects:
                suspects.mark(recorder)

            def outputs() -> list[tuple[str, Leaf]]:
                result.append(self._apply(call))
                return _named_outputs(result[0])

            with patches.recording(self.modules.path_of, self._scripts, self._symbolic_functions):
                recording = calls.record(recorder, outputs)
        self.interrupts.check()  # PyTorch may have taken one for a wrong argument, and gone on
        if result and leaves is self.examples and not suspects:
            self.warnings = list(_lost_tensors(recorder, call, stand_ins, result[0]))
        recording.outputs = self._kept(recording.outputs)
        return recording, recorder

    def record_examples(self, suspects: state.Suspects | None = None) -> tuple[Recording, Recorder]:
        recording, recorder = self.record(self.examples, {}, suspects)
        if recording.exception:
            when = "on a second call" if suspects else "while it is recorded"
            raise calls.failure(recording.exception, f"the model fails on the example inputs {when}")
        return recording, recorder

    def initialize_lazy_modules(self) -> None:
        try:
            with torch.no_grad():
                self.outputs(self.copies(self.examples))
        except Exception as error:
            raise calls.failure(error, "the model fails on the example inputs") from error
        finally:
            self.keep(self.snapshot.changes(), {})

    def keep(self, changes: list[Change], written: dict[int, torch.UntypedStorage]) -> None:
        """Leaves what a first call has set up, as any call would."""
        for change in changes:
            change.value = plain(change.value) if find(SYMBOLS, change.value) else change.value
        for snapshot in self.snapshots:
            snapshot.keep(changes, written)
        self.snapshot.restore()
        self.modules = Modules(self.modules.function)
        self.attributes = list(self.modules.attributes())

    def source_of(self, position: int) -> int:
        return FIRST_FREE_SOURCE << position

    def copies(self, leaves: Sequence[Leaf]) -> list[Leaf]:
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

        return list(map(copy, leaves, self.examples))

    def outputs(self, leaves: Sequence[Leaf]) -> list[tuple[str, Leaf]]:
        return _named_outputs(self._apply(self._call.with_leaves(leaves)))

    def _apply_unguarded(self, call: Call) -> Any:
        try:
            return call.apply(self._function)
        except SystemExit as exit:
            if not self.is_exploring:
                raise
            raise calls.Exited(exit.code) from exit

    def _kept(self, outputs: list[Tensor]) -> list[Tensor]:
        """An output may be a buffer, whose writes are about to be taken back."""
        with _torch.without_function_modes():
            return [output.clone() for output in outputs] if self.snapshot.protects_any() else outputs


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
