"""Borrows an eager model, and the process, for one export."""

import contextlib
import gc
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

_LOCK = threading.RLock()  # the patches hold for the whole process, and two exports may share a module
_PARTIAL_COLLECTIONS_PER_FULL = 500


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

    loan.callback(_release_lock)
    _LOCK.acquire()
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


def _release_lock() -> None:
    with contextlib.suppress(RuntimeError):  # the wait for it was interrupted
        _LOCK.release()


def _postpone_full_collections(loan: contextlib.ExitStack) -> None:
    """A long tape looks like garbage piling up, and each search of the whole process for it finds nothing."""
    young, middle, old = gc.get_threshold()
    loan.callback(gc.set_threshold, young, middle, old)
    gc.set_threshold(young, middle, max(old, _PARTIAL_COLLECTIONS_PER_FULL))


def _thread_restorer() -> Callable[[], None]:
    """An interrupt can cut short the end of any context in Python."""
    is_grad_enabled = torch.is_grad_enabled()
    function_modes, dispatch_modes = _torch.count_function_modes(), _torch.count_dispatch_modes()

    def restore() -> None:
        vars(current).clear()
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
