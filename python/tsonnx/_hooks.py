"""The forward hooks and pre-hooks that calling a model runs."""

import enum

import torch

from tsonnx import _torch


class Hooks(enum.Enum):
    NONE = enum.auto()
    COMPILED = enum.auto()  # just those that were scripted with the module
    PYTHON = enum.auto()  # any others, which only a recording of the call can follow


def of(model: object) -> Hooks:
    if not isinstance(model, torch.nn.Module):
        return Hooks.NONE
    if _torch.has_global_hooks():
        return Hooks.PYTHON
    registered = _torch.hooks_of(model)
    if not registered:
        return Hooks.NONE
    if not isinstance(model, torch.jit.ScriptModule):
        return Hooks.PYTHON
    compiled = _torch.compiled_hooks_of(model)
    names = [getattr(hook, "qualified_name", None) for hook in registered]
    return Hooks.COMPILED if names == [hook.qualified_name for hook in compiled] else Hooks.PYTHON
