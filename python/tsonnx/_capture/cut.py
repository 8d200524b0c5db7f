"""`cut_at` for eager code."""

import difflib
import threading
from collections.abc import Callable
from typing import Any

import torch

from tsonnx._capture.modules import Modules
from tsonnx._diagnostics import refusal
from tsonnx._nested import map_leaves


class UpTo:
    """Calls a model, and returns what one of its submodules has given. What that does not need is then dead code."""

    def __init__(self, model: Callable[..., Any], path: str) -> None:
        self._model, self._path = model, path
        parts = Modules(model).by_every_path()
        if path not in parts:
            nearest = "".join(f"did you mean '{name}'?" for name in difflib.get_close_matches(path, parts, 1))
            raise refusal(f"cannot cut at '{path}': the model has no such submodule", nearest)
        if isinstance(part := parts[path], torch.jit.ScriptModule):
            raise refusal(f"cannot cut at '{path}': it is TorchScript inside eager code", "export it by itself")
        self._hook = part.register_forward_hook

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        results: list[Any] = []
        thread = threading.get_ident()

        def keep(_module: torch.nn.Module, _arguments: Any, result: Any) -> None:
            if threading.get_ident() == thread:
                results.append(map_leaves(result, "output", _copied, numbers=False))

        with self._hook(keep):
            self._model(*args, **kwargs)
        if len(results) != 1:
            raise refusal(f"cannot cut at '{self._path}': the model calls it {len(results)} times")
        return results[0]


def _copied(_name: str, tensor: Any) -> Any:
    return tensor.clone()  # the model may go on to write to it
