"""tsonnx.redirect: for libraries that call torch.onnx.export themselves."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

import torch

from tsonnx._export import export


@contextlib.contextmanager
def redirect(**keywords: Any) -> Iterator[None]:
    """Inside, `torch.onnx.export` is `tsonnx.export`, on every thread. These keywords win over those of each call."""
    original = torch.onnx.export

    @functools.wraps(original)  # libraries read its signature to choose their keywords
    def redirected(*args: Any, **kwargs: Any) -> Any:
        return export(*args, **(kwargs | keywords))

    # A library may hold the function under a name of its own, from `from torch.onnx import export`.
    tables = [getattr(module, "__dict__", None) for module in list(sys.modules.values())]
    places = [(table, name) for table in tables if type(table) is dict for name in _names_of(original, table)]
    try:
        for table, name in places:
            table[name] = redirected
        yield
    finally:
        # Also where an import inside has taken ours.
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", None)
            if type(names) is dict:
                names.update(dict.fromkeys(_names_of(redirected, names), original))


def _names_of(function: Any, table: dict[str, Any]) -> list[str]:
    return [name for name, value in list(table.items()) if value is function]
