"""What no mode can see. These patches hold for the whole process, but change nothing for any other thread."""

import builtins
import contextlib
import functools
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

from tsonnx import _native, _torch
from tsonnx._capture import func_grad, size_functions, vmap
from tsonnx._capture.containers import find
from tsonnx._capture.recorder import current
from tsonnx._capture.scripts import Scripts
from tsonnx._capture.symbolic_functions import SymbolicFunctions
from tsonnx._capture.symbols import SYMBOLS

_ABSENT = object()


_installed: list[tuple[Any, str, Any]] = []  # the owner, the name and what it was


lines_of_assignments: dict[str, tuple[str, int]] = {}  # to attributes of modules in this export, by their names


def _restore(owner: Any, name: str, own: Any) -> None:
    if own is not _ABSENT:
        setattr(owner, name, own)
    elif name in vars(owner):
        delattr(owner, name)


class _Patches:
    """A context that wraps attributes. It also takes off any later patch that an interrupt has left on."""

    def __init__(self, *patches: tuple[Any, str, Callable[[Any], Any]]) -> None:
        self._patches, self._before = patches, len(_installed)

    def __enter__(self) -> None:
        for owner, name, wrap in self._patches:
            _installed.append((owner, name, vars(owner).get(name, _ABSENT)))
            setattr(owner, name, wrap(getattr(owner, name, None)))

    def __exit__(self, *_: object) -> None:
        while len(_installed) > self._before:
            _restore(*_installed[-1])
            _installed.pop()


class _FunctionCaches:
    """Lets the call of functools' caches, which is in C, be patched as an attribute is."""

    def __setattr__(self, name: str, test: Any) -> None:
        _native.go_around_caches(test)
        vars(self)[name] = test


_FUNCTION_CACHES = _FunctionCaches()
_FUNCTION_CACHES.bypass = None


class _Compilation:
    """Lets torch.compile be switched off as an attribute is patched, whenever it has been imported by then."""

    def __setattr__(self, name: str, thread: int | None) -> None:
        vars(self)[name] = thread
        if (stances := _torch.compile_stance_class()) is None:
            return

        def get(stance: Any) -> Any:
            return "force_eager" if threading.get_ident() == thread else vars(stance)["stance"]

        stances.stance = "default" if thread is None else property(get, lambda own, new: vars(own).update(stance=new))


_COMPILATION = _Compilation()
vars(_COMPILATION)["off_for_thread"] = None


@contextlib.contextmanager
def lifted() -> Iterator[None]:
    """Without the patches. A module that is imported, and torch.export, would keep them for good."""
    patched = [(owner, name, vars(owner)[name]) for owner, name, _ in _installed if name in vars(owner)]
    try:
        for owner, name, own in reversed(_installed):
            _restore(owner, name, own)
        yield
    finally:
        for owner, name, patch in patched:
            setattr(owner, name, patch)


def _answering(answer: bool, applies: Callable[[], Any]) -> Callable[[Any], Any]:
    """For `applies`, the code that asks is two frames up."""

    def wrap(ask: Callable[[], bool]) -> Any:
        question: Any = functools.wraps(ask)(lambda: answer if applies() else ask())
        question.__prepare_scriptable__ = lambda: ask
        return question

    return wrap


def _is_asked_by_transformers() -> bool:
    """Its paths for tracing give the same results with fewer branches, and take sizes as they come."""
    return current.is_exporting and sys._getframe(2).f_globals.get("__name__", "").startswith("transformers.")


def exporting(on_foreign_set: Callable[[nn.Module, str], None]) -> _Patches:
    """For a whole export. `on_foreign_set` is told of each attribute that another thread sets on a module.

    While `current.is_exporting`, code that asks is told so. It then avoids fused kernels and shortcuts on contents.
    """
    thread = threading.get_ident()
    lines_of_assignments.clear()

    def in_export(flag: Any) -> property:
        return property(lambda self: current.is_exporting or flag.fget(self), flag.fset)

    def noting(set_attribute: Callable[..., None]) -> Callable[..., None]:
        def noted(module: nn.Module, name: str, value: Any) -> None:
            set_attribute(module, name, value)
            if threading.get_ident() != thread:
                on_foreign_set(module, name)
            else:
                caller = sys._getframe(1)
                lines_of_assignments[name] = caller.f_code.co_filename, caller.f_lineno

        return noted

    def importing(load: Callable[..., Any]) -> Callable[..., Any]:
        def load_unpatched(*args: Any) -> Any:
            with lifted() if threading.get_ident() == thread else contextlib.nullcontext():
                return load(*args)

        return load_unpatched

    return _Patches(
        (sys.modules["_frozen_importlib"], "_find_and_load", importing),
        (_COMPILATION, "off_for_thread", lambda _: thread),
        (_torch.onnx_flags_class(), "in_onnx_export", in_export),
        (torch.jit, "is_tracing", _answering(True, _is_asked_by_transformers)),
        (torch.backends.mha, "get_fastpath_enabled", _answering(False, lambda: current.is_exporting)),
        (nn.Module, "__setattr__", noting),
    )


def quiet() -> _Patches:
    """torch.export logs its failures at length, and prints the graph so far."""
    thread = threading.get_ident()

    def for_other_threads(write: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: None if threading.get_ident() == thread else write(*args, **kwargs)

    return _Patches((logging.Logger, "handle", for_other_threads), (builtins, "print", for_other_threads))


def _has_symbols(args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> bool:
    """A function under lru_cache is then run afresh, so that the tape follows it and the cache keeps no symbol."""
    if current.recorder is None:
        return False
    fields = [getattr(argument, "__dict__", None) for argument in args if not isinstance(argument, nn.Module)]
    return bool(find(SYMBOLS, (args, kwargs, [list(f.values()) for f in fields if type(f) is dict])))


def _takes_path_for_export() -> bool:
    """torchvision's eager resizing can be followed as it is, and rounds otherwise than its path for export."""
    return current.recorder is not None and sys._getframe(2).f_code.co_name != "_resize_image_and_masks"


def recording(path_of: Callable[[nn.Module], str | None], scripts: Scripts, functions: SymbolicFunctions) -> _Patches:
    """For one recorded call."""

    def module_call(call: Callable[..., Any]) -> Callable[..., Any]:
        def with_path(module: Any, /, *args: Any, **kwargs: Any) -> Any:
            if (recorder := current.recorder) is None:
                return call(module, *args, **kwargs)
            outer, recorder.module_path = recorder.module_path, path_of(module) or recorder.module_path
            try:
                return _torch.call_uncompiled(module, args, kwargs)
            finally:
                recorder.module_path = outer

        return with_path

    # Function.apply may be C++, and a model may have bound it earlier. But it always looks `forward` up.
    def function_attribute(function: Any, name: str) -> Any:
        found = type.__getattribute__(function, name)
        if name != "forward" or current.recorder is None or not hasattr(function, "symbolic"):
            return found
        return functions.as_one_operator(current.recorder, function, found)

    patches: list[tuple[Any, str, Callable[[Any], Any]]] = [
        (nn.Module, "__call__", module_call),
        (torch.ScriptMethod, "__call__", scripts.calling),
        (torch.jit.ScriptFunction, "__call__", scripts.calling),
        (_torch.LoadedModule, "__getattr__", functools.partial(scripts.accessing, writes=False)),
        (_torch.LoadedModule, "__setattr__", functools.partial(scripts.accessing, writes=True)),
        (type(torch.autograd.Function), "__getattribute__", lambda _: function_attribute),
        (_torch.tracing_module, "is_tracing", _answering(True, lambda: current.recorder)),
        (torch, "broadcast_shapes", size_functions.following_broadcast_shapes),
        (_torch.transforms_module, "vmap_impl", vmap.following),
        (_torch.gradients_module, "grad_and_value_impl", func_grad.following),
        (builtins, "len", size_functions.following_len),
        (builtins, "min", size_functions.following_extreme),
        (builtins, "max", size_functions.following_extreme),
    ]
    if torchvision := sys.modules.get("torchvision"):
        patches.append((torchvision, "_is_tracing", _answering(True, _takes_path_for_export)))
        patches.append((torchvision.ops.poolers, "_infer_scale", size_functions.checking_scale))
    return _Patches(*patches, (_FUNCTION_CACHES, "bypass", lambda _: _has_symbols))
