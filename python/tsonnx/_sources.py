"""Picks the front end for a model, and puts its arguments as that takes them."""

import abc
import contextlib
import inspect
from collections.abc import Mapping
from typing import Any

import torch

from tsonnx import _dynamic_shapes, _hooks, _keywords, _native
from tsonnx._call import Call, bind, signature_of
from tsonnx._capture import symbolic_functions
from tsonnx._capture.loan import borrow
from tsonnx._diagnostics import Diagnostic, ExportError, refusal
from tsonnx._interrupts import Interrupts


class Source(abc.ABC):
    """A model whose example inputs are declared in the options."""

    def __init__(self, signature: inspect.Signature, example: Call, options: _native.Options) -> None:
        self.signature, self.example, self.options = signature, example, options

    @abc.abstractmethod
    def native(self) -> _native.Source: ...

    @abc.abstractmethod
    def arguments(self, call: Call) -> tuple[Any, ...]:
        """Of another call than the example's."""

    def export(self) -> tuple[_native.Model, list[Diagnostic]]:
        """With the warnings that the library does not know of."""
        return self.native().export(self.options), []


def open_source(
    model: Any,
    args: Any,
    kwargs: Mapping[str, Any] | None,
    dynamic_shapes: Any,
    options: _native.Options,
    interrupts: Interrupts,
    loan: contextlib.ExitStack,
) -> Source:
    """An eager model is in eval mode until the loan ends."""
    model = getattr(model, "_orig_mod", model)  # under torch.compile
    function = getattr(model, "forward", model) if isinstance(model, torch.nn.Module) else model
    if isinstance(model, torch.jit.ScriptModule) and model._c._has_method("forward"):
        function = model._c._get_method("forward")
    signature = signature_of(function)
    call = bind(signature, args, kwargs)
    if dynamic_shapes is not None:
        _dynamic_shapes.declare(options, dynamic_shapes, model, call)
    hooks = _hooks.of(model)
    if isinstance(function, (torch.ScriptMethod, torch.jit.ScriptFunction)) and hooks is not _hooks.Hooks.PYTHON:
        return _Script(function, signature, call, options, with_hooks=hooks is _hooks.Hooks.COMPILED)
    return _Eager(model, signature, call, options, interrupts, loan)


class _Script(Source):
    def __init__(
        self, function: Any, signature: inspect.Signature, call: Call, options: _native.Options, *, with_hooks: bool
    ) -> None:
        super().__init__(signature, call, options)
        self._function, self._with_hooks = function, with_hooks
        given = dict(call.positional + call.keywords)
        for name, value in zip(signature.parameters, self.arguments(call), strict=False):
            (options.add_input if name in given else options.add_constant)(value)

    def arguments(self, call: Call) -> tuple[Any, ...]:
        given, values = dict(call.positional + call.keywords), []
        for name, parameter in self.signature.parameters.items():
            if given:  # this one, or a later one by keyword
                values.append(given.pop(name, parameter.default))
        return tuple(values)

    def native(self) -> _native.Source:
        if isinstance(self._function, torch.jit.ScriptFunction):
            return _native.Source.of_function(self._function, self.options.mode)
        return _native.Source.of_module(self._function.owner, self._function.name, self.options.mode, self._with_hooks)


class _Eager(Source):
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
        _keywords.check_mode_of_eager(model, options.mode)
        self._eager = borrow(model, call, options, interrupts, loan)
        for _, leaf in self._eager.inputs:
            options.add_input(leaf)
        symbolic_functions.register(options, interrupts)

    def arguments(self, call: Call) -> tuple[Any, ...]:
        leaves = call.named_leaves()
        if [name for name, _ in leaves] != [
            name for name, _ in self._eager.inputs
        ] or call.texts() != self.example.texts():
            raise refusal(
                "the inputs differ from the first in more than their tensors and numbers, which no file follows"
            )
        return tuple(leaf for _, leaf in leaves)

    def native(self) -> _native.Source:
        """It can be run even if it cannot be recorded."""
        with contextlib.suppress(ExportError):
            return self._recorded()
        return _native.Source.of_eager(self._eager, None, False)

    def export(self) -> tuple[_native.Model, list[Diagnostic]]:
        """Numbers are inputs if the file can follow them, and else constants."""
        if self._eager.followed_numbers:
            with contextlib.suppress(ExportError):
                return self._recorded().export(self.options), self._eager.warnings
            self._eager.followed_numbers.clear()
        return self._recorded().export(self.options), self._eager.warnings

    def _recorded(self) -> _native.Source:
        return _native.Source.of_eager(self._eager, self._eager.record_example(), self.options.allow_baked)
