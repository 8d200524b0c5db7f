"""Captures eager code with torch.export, where the recorder cannot follow it."""

import warnings
from collections.abc import Callable, Sequence

import torch

from tsonnx import _programs, _torch
from tsonnx._capture import calls, patches
from tsonnx._capture.modules import Modules
from tsonnx._nested import Leaf

NamedLeaves = list[tuple[str, Leaf]]


class _Flat(torch.nn.Module):
    """torch.export takes a module, and only the containers that it has been told of."""

    def __init__(self, outputs: Callable[[Sequence[Leaf]], NamedLeaves], modules: Modules) -> None:
        super().__init__()
        self.roots = torch.nn.ModuleList(root for _, root in modules.roots)
        names: list[str] = []
        self.output_names: Callable[[], list[str]] = lambda: names  # torch.export would put a list back as it was

        def call(leaves: Sequence[Leaf]) -> list[Leaf]:
            named = outputs(leaves)
            names[:] = [name for name, _ in named]
            return [leaf for _, leaf in named]

        self._call = call

    def forward(self, *flat_args: Leaf) -> list[Leaf]:
        return self._call(flat_args)


def capture(
    outputs: Callable[[Sequence[Leaf]], NamedLeaves],
    modules: Modules,
    inputs: NamedLeaves,
    dynamic_axes: Sequence[Sequence[int]],
) -> _programs.Serialized:
    """It may fix an axis or add guards, which the library then holds against what the user has declared."""
    flat = _Flat(outputs, modules)
    examples = tuple(leaf.detach().clone() if isinstance(leaf, torch.Tensor) else leaf for _, leaf in inputs)
    shapes = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) or None for axes in dynamic_axes)
    try:
        with patches.lifted(), patches.quiet(), warnings.catch_warnings(action="ignore"), torch.no_grad():
            with _torch.size_oblivious_export():
                program = torch.export.export(flat, examples, dynamic_shapes=(shapes,), strict=False)
            paths = {path: modules.path_of(part) or "" for path, part in flat.named_modules(remove_duplicate=False)}
            return _programs.serialize(program, _programs.Names([n for n, _ in inputs], flat.output_names(), paths))
    except Exception as error:
        raise calls.failure(error, "it fails") from error
