"""Finds the function that a frame is calling, where that is written in C and so has no frame of its own."""

import dis
import functools
import inspect
from types import FrameType
from typing import Any

import torch

_CACHE_WRAPPER = type(functools.lru_cache(id))
_LOADS_NAME = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME")
_LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_PREPARES_CALL = ("PUSH_NULL", "KW_NAMES", "PRECALL", "EXTENDED_ARG")


def calls_cache(frame: FrameType) -> bool:
    """Whether the frame is calling a function under lru_cache, by a name such as `f` or `self.layer.f`."""
    *before, current = (each for each in dis.get_instructions(frame.f_code) if each.offset <= frame.f_lasti)
    if "CALL" not in current.opname:
        return False
    callee = None
    for step in (each for each in before if _start(each) == _start(current) and each.opname not in _PREPARES_CALL):
        if step.opname in _LOADS_NAME:
            callee = frame.f_locals.get(step.argval, frame.f_globals.get(step.argval))
        elif step.opname in _LOADS_ATTRIBUTE:
            callee = _attribute(callee, step.argval)
        elif step.positions != current.positions:  # those that pack the arguments have the call's own
            callee = None
    return isinstance(callee, _CACHE_WRAPPER) or isinstance(_attribute(callee, "__func__"), _CACHE_WRAPPER)


def _start(instruction: dis.Instruction) -> tuple[int | None, int | None] | None:
    return instruction.positions and (instruction.positions.lineno, instruction.positions.col_offset)


def _attribute(owner: Any, name: str) -> Any:
    """Runs none of the model's code, as a property would."""
    if isinstance(owner, torch.nn.Module) and name in owner._modules:
        return owner._modules[name]
    found = inspect.getattr_static(owner, name, None)
    return found.__get__(owner) if inspect.ismemberdescriptor(found) and not isinstance(owner, type) else found
