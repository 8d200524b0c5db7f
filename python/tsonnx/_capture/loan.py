"""Borrows an eager model, and the process, for one export."""

import contextlib
import gc
import os
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx import _native, _torch
from tsonnx._call import Call
from tsonnx._capture import patches
from tsonnx._capture.model import EagerModel
from tsonnx._capture.modules import Modules
from tsonnx._capture.operators import Protecting
from tsonnx._capture.recorder import current
from tsonnx._capture.runner import Runner
from tsonnx._capture.snapshot import Snapshot
from tsonnx._diagnostics import refusal
from tsonnx._interrupts import Interrupts

_PARTIAL_COLLECTIONS_PER_FULL = 500


class _Turns:
    """Exports take turns, since the patches hold for the whole process, and two of them may share a module."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._loans: list[tuple[int, contextlib.ExitStack]] = []  # with the threads that have them

    def wait(self, loan: contextlib.ExitStack) -> None:
        turn = threading.get_ident(), loan
        loan.callback(self._end, turn)
        self._lock.acquire()
        self._loans.append(turn)

    def _end(self, turn: tuple[int, contextlib.ExitStack]) -> None:
        with contextlib.suppress(ValueError):  # an interrupt came first
            self._loans.remove(turn)
        with contextlib.suppress(RuntimeError):
            self._lock.release()

    def end_those_of_lost_threads(self) -> None:
        """A forked child has no thread but the one that forked."""
        if any(thread == threading.get_ident() for thread, _ in self._loans):
            return
        self._lock = threading.RLock()
        while self._loans:
            self._loans.pop()[1].close()


_TURNS = _Turns()
os.register_at_fork(after_in_child=_TURNS.end_those_of_lost_threads)


def borrow(
    function: Callable[..., Any],
    call: Call,
    options: _native.Options,
    interrupts: Interrupts,
    loan: contextlib.ExitStack,
) -> EagerModel:
    """The model in the mode asked for. When the loan ends it is as it was, but for what other threads have set."""
    if current.is_exporting:
        raise refusal("an export cannot start inside a model that is being exported")
    snapshots: list[Snapshot] = []

    def keep(module: torch.nn.Module, name: str) -> None:
        for snapshot in snapshots:
            snapshot.keep_attribute(module, name)

    _TURNS.wait(loan)
    loan.push(patches.exporting(keep)).__enter__()
    loan.callback(_thread_restorer())
    _postpone_full_collections(loan)
    modules = Modules(function)
    training = options.mode == _native.Mode.TRAINING
    if options.mode != _native.Mode.PRESERVE and any(module.training != training for module in modules):
        snapshots.append(Snapshot(modules.roots))
        loan.callback(snapshots[-1].restore)
        _switch_mode(modules, snapshots[-1], training=training)
        modules = Modules(function)
    snapshots.append(Snapshot(modules.roots))
    loan.callback(snapshots[-1].restore)
    return EagerModel(Runner(function, modules, call, options, snapshots, interrupts), options.mode)


def _postpone_full_collections(loan: contextlib.ExitStack) -> None:
    """A long tape looks like garbage piling up, and each search of the whole process for it finds nothing."""
    young, middle, old = gc.get_threshold()
    loan.callback(gc.set_threshold, young, middle, old)
    gc.set_threshold(young, middle, max(old, _PARTIAL_COLLECTIONS_PER_FULL))


def _thread_restorer() -> Callable[[], None]:
    """An interrupt can cut short the end of any context in Python."""
    thread, is_grad_enabled = threading.get_ident(), torch.is_grad_enabled()
    function_modes, dispatch_modes = _torch.count_function_modes(), _torch.count_dispatch_modes()
    with (modes_switch := _torch.without_function_modes()):
        pass  # it now remembers whether modes were on, and each exit puts that back

    def restore() -> None:
        if threading.get_ident() != thread:
            return
        vars(current).clear()
        modes_switch.__exit__(None, None, None)
        while _torch.count_function_modes() > function_modes:
            _torch.pop_function_mode()
        while _torch.count_dispatch_modes() > dispatch_modes:
            _torch.pop_dispatch_mode(None)
        torch.set_grad_enabled(is_grad_enabled)

    return restore


def _switch_mode(modules: Modules, snapshot: Snapshot, *, training: bool) -> None:
    """An overridden train() may do anything, such as merge weights."""
    for _, value, _ in modules.attributes():
        if isinstance(value, _torch.NativeModule):
            snapshot.protect_script(value)
        elif isinstance(value, Tensor) and not torch.nn.parameter.is_lazy(value) and value.layout is torch.strided:
            snapshot.watch_view(value)
    with Protecting(snapshot.protect):
        for _, root in modules.roots:
            try:
                root.train() if training else root.eval()
            except NotImplementedError:  # a module from torch.export has one mode
                continue
