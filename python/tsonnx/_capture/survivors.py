"""Puts plain numbers in place of the symbols that a model has kept outside itself, as in a global cache.

PyTorch's kernels take no symbol once the recording has ended, so the model would fail afterwards.
"""

import gc
import types
import weakref
from typing import Any

import torch

from tsonnx._capture.symbols import plain

_MAX_NESTING = 4  # of the tuples around a symbol
_FEW = 64


class Survivors:
    def __init__(self) -> None:
        self._symbols: list[weakref.ref[Any]] = []

    def watch(self, symbol: object) -> None:
        self._symbols.append(weakref.ref(symbol))

    def retire(self) -> None:
        """It searches the whole heap, but only if a symbol is still alive."""
        stale = [symbol for reference in self._symbols if (symbol := reference()) is not None]
        self._symbols.clear()
        for _ in range(_MAX_NESTING):
            if not stale:
                return
            fresh = {id(old): torch.Size(plain(old)) if isinstance(old, torch.Size) else plain(old) for old in stale}
            holders = [holder for holder in _holders_of(stale) if holder is not stale]
            for holder in holders:
                _replace_in(holder, fresh)
            stale = [holder for holder in holders if isinstance(holder, tuple)]


def _replace_in(holder: Any, fresh: dict[int, Any]) -> None:
    if isinstance(holder, types.CellType):
        holder.cell_contents = fresh.get(id(holder.cell_contents), holder.cell_contents)
    elif isinstance(holder, list):
        holder[:] = [fresh.get(id(item), item) for item in holder]
    elif isinstance(table := holder if isinstance(holder, dict) else getattr(holder, "__dict__", None), dict):
        for key, value in list(table.items()):
            if id(key) in fresh:
                del table[key]
            if id(key) in fresh or id(value) in fresh:
                table[fresh.get(id(key), key)] = fresh.get(id(value), value)


def _holders_of(objects: list[Any]) -> list[Any]:
    """get_referrers compares each reference with each of the objects, and cannot be interrupted."""
    if len(objects) <= _FEW:
        arguments = tuple(objects)
        return [holder for holder in gc.get_referrers(*arguments) if holder is not arguments]
    wanted = set(map(id, objects))
    return [holder for holder in gc.get_objects() if not wanted.isdisjoint(map(id, gc.get_referents(holder)))]
