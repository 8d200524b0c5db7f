"""Picks the front end for a model, and puts its arguments as that takes them."""

import contextlib
import inspect
import os
from collections.abc import Mapping
from typing import Any

import torch

from tsonnx import _dynamic_shapes, _hooks, _keywords, _native, _programs, _torch
from tsonnx._call import Call, bind, signature_of
from tsonnx._diagnostics import refusal
from tsonnx._eager import Eager
from tsonnx._interrupts import Interrupts
from tsonnx._nested import Leaf
from tsonnx._source import Source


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
    if isinstance(model, (str, os.PathLike)):
        return _Stored(_native.Source.of_archive(model, options), args, kwargs, dynamic_shapes, options)
    if _programs.is_module_of_program(model):  # as eager code, its guards would be assumptions that no file checks
        model = _programs.program_of(model)
    if isinstance(model, torch.export.ExportedProgram):
        if _keywords.is_empty(args) and not kwargs and not _keywords.is_empty(dynamic_shapes) and model.example_inputs:
            args, kwargs = model.example_inputs
        examples = tuple(
            leaf if isinstance(leaf, Leaf) else None for leaf in _torch.pytree.tree_leaves(model.example_inputs)
        )
        source = _native.Source.of_program(*_programs.serialize(model), examples, options.mode)
        return _Stored(source, args, kwargs, dynamic_shapes, options)
    _keywords.function("model", model)
    model = _torch.unwrap_compiled(model)
    function = getattr(model, "forward", model) if isinstance(model, torch.nn.Module) else model
    if isinstance(model, torch.jit.ScriptModule) and _torch.compiled_forward(model) is not None:
        function = _torch.compiled_forward(model)
    signature = signature_of(function)
    call = bind(signature, args, kwargs)
    if not _keywords.is_empty(dynamic_shapes):
        _dynamic_shapes.declare(options, dynamic_shapes, model, call)
    hooks = _hooks.of(model)
    if isinstance(function, (torch.ScriptMethod, torch.jit.ScriptFunction)) and hooks is not _hooks.Hooks.PYTHON:
        return _Script(function, signature, call, options, with_hooks=hooks is _hooks.Hooks.COMPILED)
    return Eager(model, signature, call, options, interrupts, loan)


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


class _Stored(Source):
    """An archive of either kind, or an ExportedProgram. It may know its inputs."""

    def __init__(
        self,
        source: _native.Source,
        args: Any,
        kwargs: Mapping[str, Any] | None,
        dynamic_shapes: Any,
        options: _native.Options,
    ) -> None:
        self._source = source
        self._names, unflattened = source.parameters()
        self._is_flat = unflattened is not None
        signature = inspect.Signature(
            [
                inspect.Parameter(
                    name if name.isidentifier() else f"argument_{i}",
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    default=None,
                )
                for i, name in enumerate(self._names if unflattened is None else unflattened)
            ]
        )
        super().__init__(signature, bind(signature, () if args is None else args, kwargs), options)
        for value in self.arguments(self.example):
            options.add_input(value)
        if not _keywords.is_empty(dynamic_shapes) and self.example.named_leaves():
            _dynamic_shapes.declare(options, dynamic_shapes, None, self.example)
        elif not _keywords.is_empty(dynamic_shapes):
            raise refusal("dynamic_shapes needs the example arguments", "give args, or name the axes with dynamic_axes")

    def arguments(self, call: Call) -> tuple[Any, ...]:
        given = dict(call.positional + call.keywords)
        if not self._is_flat:
            if missing := [name for name in list(self.signature.parameters)[: len(given)] if name not in given]:
                raise refusal(f"the argument '{missing[0]}' must be given, since a later one is")
            return tuple(given.values())
        # A dict may have its keys in another order than the program's example had.
        leaves = call.named_leaves()
        by_name = dict(leaves)
        if len(by_name) == len(leaves) and by_name.keys() == set(self._names):
            return tuple(by_name[name] for name in self._names)
        if leaves and len(leaves) != len(self._names):
            raise refusal(f"the program takes {', '.join(self._names)}, but the arguments hold {', '.join(by_name)}")
        return tuple(leaf for _, leaf in leaves)

    def native(self) -> _native.Source:
        return self._source
