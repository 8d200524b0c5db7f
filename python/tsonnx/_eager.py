"""The front end for eager code: the recorder first, and torch.export for what that cannot follow."""

import contextlib
import dataclasses
import inspect
from typing import Any

from tsonnx import _caches, _native
from tsonnx._call import Call
from tsonnx._capture import symbolic_functions
from tsonnx._capture.cut import UpTo
from tsonnx._capture.loan import borrow
from tsonnx._capture.state import KeepsState
from tsonnx._capture.streaming import Streaming
from tsonnx._diagnostics import Diagnostic, ExportError, NotAFunction, refusal
from tsonnx._interrupts import Interrupts
from tsonnx._source import Source

_LONGEST_REASON = 200
_MOST_WIDENINGS = 32


class Eager(Source):
    def __init__(
        self,
        model: Any,
        signature: inspect.Signature,
        call: Call,
        options: _native.Options,
        interrupts: Interrupts,
        loan: contextlib.ExitStack,
    ) -> None:
        super().__init__(signature, call, options)
        self._model, self._borrowed = model, borrow(model, call, options, interrupts, loan)
        if options.cut_at:
            self._model, options.cut_at = UpTo(model, options.cut_at), ""
            self._borrowed = self._borrowed.for_function(self._model, call, options)
        for _, leaf in self._borrowed.inputs:
            options.add_input(leaf)
        if options.cache_names:
            defaults = [name for name, _ in self._borrowed.inputs]
            options.input_names = _caches.conventional_names("past_key_values", defaults, options.input_names)
        symbolic_functions.register(options, interrupts)

    def arguments(self, call: Call) -> tuple[Any, ...]:
        leaves = call.named_leaves()
        given, first = ([name for name, _ in inputs] for inputs in (leaves, self._borrowed.inputs))
        if given != first or call.texts() != self.example.texts():
            raise refusal(
                "the inputs differ from the first in more than their tensors and numbers, which no file follows"
            )
        return tuple(leaf for _, leaf in leaves)

    def native(self) -> _native.Source:
        """It can be run even if it cannot be recorded."""
        with contextlib.suppress(ExportError):
            return self._recorded()
        return _native.Source.of_eager(self._borrowed, None, False)

    def export(self) -> tuple[_native.Model, list[Diagnostic]]:
        return self._export_with_state() if self.options.state else self._export_function()

    def _export_with_state(self) -> tuple[_native.Model, list[Diagnostic]]:
        """Each attempt may find more state, or more forms of it, and is then made again."""
        options, snapshot, declared_axes = self.options, self._borrowed.runner.snapshot, self.options.dynamic_axes
        if len(options.input_names) > len(self._borrowed.inputs):
            raise refusal(f"there are {len(options.input_names)} input names for {len(self._borrowed.inputs)} inputs")
        with contextlib.suppress(ExportError):
            self._borrowed.record_example()  # a first call may initialise the model
        held = {path: value for path, value, _ in self._borrowed.attributes()}
        streaming = Streaming(self._model, self.example, snapshot, held)
        for _ in range(_MOST_WIDENINGS):
            self._borrowed = self._borrowed.for_function(streaming, streaming.example(), options)
            options.first_state = streaming.first_state()
            options.dynamic_axes = streaming.dynamic_axes() | declared_axes
            options.clear_inputs()
            for _, leaf in self._borrowed.inputs:
                options.add_input(leaf)
            try:
                exported, warnings = self._export_function()
            except ExportError as error:
                places = [*snapshot.places_of_written(), *(error.changes if isinstance(error, KeepsState) else ())]
                if not streaming.keep(places) and not streaming.widen({}):
                    raise _without_hint_at_option(error) from error.__cause__
                continue
            if not streaming.keep(snapshot.places_of_written()) and not streaming.widen(exported.output_shapes()):
                streaming.check(options.output_names)
                return exported, warnings
        raise refusal(f"the model's state does not settle on one form in {_MOST_WIDENINGS} attempts")

    def _export_function(self) -> tuple[_native.Model, list[Diagnostic]]:
        """Numbers are inputs if the file can follow them, and else constants."""
        if self._borrowed.runner.followed_numbers:
            with contextlib.suppress(ExportError):
                return self._export(self._captured()), self._borrowed.runner.warnings
            self._borrowed.runner.followed_numbers.clear()
        try:
            captured = self._captured()
        except ExportError as error:
            if _fails_in_any_capture(error):
                raise
            captured = self._through_torch_export(error)
        return self._export(captured), self._borrowed.runner.warnings

    def _captured(self) -> _native.Source:
        try:
            captured = self._recorded().captured(self.options)
        except ExportError as error:
            if not self._borrowed.runner.uses_autograd or _fails_in_any_capture(error):
                raise
            if (retried := self._captured_with_small_sizes_apart()) is None:
                raise
            captured = retried
        self._borrowed.state.check_across_paths()
        return captured

    def _captured_with_small_sizes_apart(self) -> _native.Source | None:
        """PyTorch's derivatives often take other steps on an axis of size 0 or 1."""
        self._borrowed.runner.separates_small_sizes = True
        with contextlib.suppress(ExportError):
            return self._recorded().captured(self.options)
        self._borrowed.runner.separates_small_sizes = False
        return None

    def _through_torch_export(self, first: ExportError) -> _native.Source:
        dynamic_axes = _native.Source.of_eager(self._borrowed, None, False).dynamic_axes(self.options)
        self._borrowed.state.check_across_paths()
        if not self._borrowed.state.is_stateless():
            raise first
        try:
            program = self._borrowed.through_torch_export(dynamic_axes)
            return _native.Source.of_program_of_eager(self._borrowed, *program, list(self._borrowed.tried)).captured(
                self.options
            )
        except ExportError as second:
            why = second.diagnostics[0]
            reason = f"nor can torch.export capture the model: {why.reason[:_LONGEST_REASON]}"
            # A hint would be about a program that is not theirs.
            also = dataclasses.replace(why, reason=reason, hint="")
            raise ExportError([*first.diagnostics, also]) from first.__cause__

    def _recorded(self) -> _native.Source:
        example = self._borrowed.record_example()
        if self.options.cache_names:
            self.options.output_names = _caches.conventional_names(
                "present", example.output_names, self.options.output_names
            )
        return _native.Source.of_eager(self._borrowed, example, self.options.allow_baked)


def _fails_in_any_capture(error: ExportError) -> bool:
    """As where an operator cannot be exported."""
    return isinstance(error, NotAFunction) or any(diagnostic.op for diagnostic in error.diagnostics)


def _without_hint_at_option(error: ExportError) -> ExportError:
    """State that is left when the option is on lies inside a script submodule."""
    hint = "script the whole model, or export that submodule by itself"
    return ExportError([dataclasses.replace(d, hint=hint) if "state=True" in d.hint else d for d in error.diagnostics])
