"""Looks through lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any


def nested(function: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `function` applied to all that is no list, tuple or dict."""
    if isinstance(value, list):
        return [nested(function, item) for item in value]
    if isinstance(value, tuple):
        items = [nested(function, item) for item in value]
        return tuple.__new__(type(value), items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, dict):
        return {key: nested(function, item) for key, item in value.items()}
    return function(value)


def find(kind: Any, value: Any) -> list[Any]:
    """The instances of `kind` inside lists, tuples and dicts."""
    if isinstance(value, (list, tuple)):
        return [found for item in value for found in find(kind, item)]
    if isinstance(value, dict):
        return find(kind, list(value.values()))
    return [value] if isinstance(value, kind) else []
