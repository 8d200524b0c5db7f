"""The arguments that a model is called with."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any

import torch

from tsonnx import _caches
from tsonnx._diagnostics import refusal
from tsonnx._nested import Leaf, map_leaves, named_leaves


@dataclasses.dataclass
class Call:
    """Positional and keyword arguments as (name, value), the latter in the order of the signature."""

    positional: list[tuple[str, Any]]
    keywords: list[tuple[str, Any]]
    keywords_as_given: list[str]  # their names, in the caller's order

    def named_leaves(self) -> list[tuple[str, Leaf]]:
        return [leaf for name, value in self.positional + self.keywords for leaf in named_leaves(value, name)]

    def texts(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in self.positional + self.keywords if isinstance(value, str)]

    def with_leaves(self, leaves: Sequence[Leaf]) -> "Call":
        """A copy with these leaves in place of the examples'."""
        remaining = iter(leaves)
        positional, keywords = (
            [(name, map_leaves(value, name, lambda *_: next(remaining))) for name, value in arguments]
            for arguments in (self.positional, self.keywords)
        )
        return Call(positional, keywords, self.keywords_as_given)

    def apply(self, function: Callable[..., Any]) -> Any:
        for _, value in self.positional + self.keywords:
            _caches.refresh(value)
        return function(*(value for _, value in self.positional), **dict(self.keywords))


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if isinstance(function, (torch.ScriptMethod, torch.jit.ScriptFunction)):
        return _script_signature(function)
    try:
        return inspect.signature(function)
    except ValueError:  # a built-in
        return inspect.signature(lambda *input, **_: None)


def bind(signature: inspect.Signature, args: Any, kwargs: Mapping[str, Any] | None) -> Call:
    """Reads `args` as torch.onnx.export does, except that a last dict which names no parameters is an argument."""
    positional = args if isinstance(args, tuple) and not hasattr(args, "_fields") else (args,)
    keywords = dict(kwargs or {})
    readings = [(positional, keywords)]
    if positional and isinstance(positional[-1], Mapping):
        readings.insert(0, (positional[:-1], {**positional[-1], **keywords}))
    problem = ""
    for positional, keywords in readings:
        try:
            signature.bind(*positional, **keywords)
        except TypeError as error:
            problem = str(error)
            continue
        order = [name for name in signature.parameters if name in keywords]
        order += [name for name in keywords if name not in order]
        names = _positional_names(signature, len(positional))
        return Call(
            list(zip(names, positional, strict=True)), [(name, keywords[name]) for name in order], list(keywords)
        )
    raise refusal(f"the inputs do not fit the model's arguments ({', '.join(signature.parameters)}): {problem}")


def _positional_names(signature: inspect.Signature, count: int) -> list[str]:
    names: list[str] = []
    for parameter in signature.parameters.values():
        if parameter.kind is Parameter.VAR_POSITIONAL:
            rest = count - len(names)
            names += [parameter.name] if rest == 1 else [f"{parameter.name}_{i}" for i in range(rest)]
            break
        names.append(parameter.name)
    return names[:count]


def _script_signature(function: Any) -> inspect.Signature:
    parameters = [
        Parameter(
            argument.name if argument.name.isidentifier() else f"argument_{position}",
            Parameter.POSITIONAL_OR_KEYWORD,
            default=argument.default_value if argument.has_default_value() else Parameter.empty,
        )
        for position, argument in enumerate(function.schema.arguments)
    ]
    return inspect.Signature(parameters[isinstance(function, torch.ScriptMethod) :])
