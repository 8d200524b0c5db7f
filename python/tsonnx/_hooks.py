"""The forward hooks and pre-hooks that calling a model runs."""

import enum

import torch
from torch.nn.modules import module as all_modules


class Hooks(enum.Enum):
    NONE = enum.auto()
    COMPILED = enum.auto()  # just those that were scripted with the module
    PYTHON = enum.auto()  # any others, which only a recording of the call can follow


def of(model: object) -> Hooks:
    if not isinstance(model, torch.nn.Module):
        return Hooks.NONE
    if all_modules._global_forward_pre_hooks or all_modules._global_forward_hooks:
        return Hooks.PYTHON
    registered = [*model._forward_pre_hooks.values(), *model._forward_hooks.values()]
    if not registered:
        return Hooks.NONE
    if not isinstance(model, torch.jit.ScriptModule):
        return Hooks.PYTHON
    compiled = [*model._c._get_forward_pre_hooks(), *model._c._get_forward_hooks()]
    names = [getattr(hook, "qualified_name", None) for hook in registered]
    return Hooks.COMPILED if names == [hook.qualified_name for hook in compiled] else Hooks.PYTHON
