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

    try:
        _replace_everywhere(original, redirected)
        yield
    finally:
        _replace_everywhere(redirected, original)  # also where an import inside has taken ours


def _replace_everywhere(old: Any, new: Any) -> None:
    """A library may hold the function under a name of its own, from `from torch.onnx import export`."""
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", None)
        if type(names) is dict:
            names.update({name: new for name, value in list(names.items()) if value is old})
