"""Notes what a model holds, to tell what a call has changed, and to take that back."""

import collections
import dataclasses
import itertools
import operator
import sys
import threading
import types
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from tsonnx import _native, _torch
from tsonnx._capture.containers import find
from tsonnx._capture.memory import geometry
from tsonnx._capture.modules import join

ABSENT = object()
WHOLE = object()  # the key for all of a list, set or deque

_COLLECTIONS = (dict, collections.OrderedDict, list, set, collections.deque)
_ATOMS = frozenset({int, float, bool, str, bytes, type(None), Tensor, nn.Parameter})
_OPAQUE = (type, types.ModuleType, types.FunctionType, types.MethodType, Tensor, torch.ScriptObject)


@dataclasses.dataclass
class Change:
    path: str
    holder: Any
    key: Any
    value: Any

    @property
    def place(self) -> tuple[int, Any]:
        return id(self.holder), self.key


class _SavedTensor:
    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self._view = tensor, tensor.detach()

    def has_changed(self) -> bool:
        return self.tensor.data_ptr() != self._view.data_ptr() or geometry(self.tensor) != geometry(self._view)

    def restore(self) -> None:
        if self.has_changed():
            self.tensor.data = self._view


class Snapshot:
    """Covers the containers and plain objects that the modules reach. Tensors are saved when they are protected."""

    def __init__(self, roots: Iterable[tuple[str, Any]]) -> None:
        self._holders: dict[int, tuple[str, Any, Any]] = {}  # the path, the dict or collection, and a copy of it
        # Each module has a dozen empty tables for hooks. They join the holders once they hold anything.
        self._empty: list[Any] = []
        self._places_of_empty: list[tuple[str, Any]] = []
        self._tensors: dict[int, _SavedTensor] = {}
        self._storages: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}
        self._arrays: list[tuple[Change, Any]] = []  # of NumPy, each with a copy: no mode sees a write to one
        self._scripts: dict[Any, _native.ScriptAttributes] = {}
        self._lock = threading.RLock()  # other threads call keep_attribute
        self._add(list(roots))
        self._note_quick_test()

    def _add(self, pending: list[tuple[str, Any]]) -> None:
        seen = set()
        while pending:
            path, value = pending.pop()
            holder = value if isinstance(value, (*_COLLECTIONS, tuple)) else fields_of(value)
            if holder is None or id(holder) in seen:
                continue
            seen.add(id(holder))
            contents = _copy(holder)
            if not isinstance(holder, tuple):
                self._holders[id(holder)] = path, holder, contents
            for key, item in contents.items() if isinstance(holder, dict) else enumerate(contents):
                if type(item) in _ATOMS:
                    continue
                if _is_small_array(item):
                    self._arrays.append((Change(join(path, str(key)), holder, key, item), item.copy()))
                elif type(item) in _COLLECTIONS and not item:
                    self._empty.append(item)
                    self._places_of_empty.append((path, key))
                else:
                    pending.append((path if key in _torch.MODULE_TABLES else join(path, str(key)), item))

    def _promote(self, identities: set[int]) -> None:
        """Makes holders of those of the empty tables that are among these."""
        for holder, (path, key) in zip(self._empty, self._places_of_empty, strict=True):
            if id(holder) in identities and id(holder) not in self._holders:
                nothing: Any = {} if isinstance(holder, dict) else []
                self._holders[id(holder)] = (
                    path if key in _torch.MODULE_TABLES else join(path, str(key)),
                    holder,
                    nothing,
                )
        self._note_quick_test()

    def _note_quick_test(self) -> None:
        """Most calls change nothing, which a few long comparisons can show."""
        saved = [entry for entry in self._holders.values() if isinstance(entry[1], dict)]
        self._dicts = [holder for _, holder, _ in saved]
        self._keys = [key for _, _, contents in saved for key in (*contents, None)]
        self._values = [value for _, _, contents in saved for value in contents.values()]
        self._others = [entry for entry in self._holders.values() if not isinstance(entry[1], dict)]

    def _is_untouched(self) -> bool:
        ends = itertools.repeat((None,))
        keys = list(itertools.chain.from_iterable(map(itertools.chain, self._dicts, ends)))
        values = list(itertools.chain.from_iterable(map(dict.values, self._dicts)))
        return (
            not any(self._empty)
            and _holds_the_same(keys, self._keys)
            and _holds_the_same(values, self._values)
            and all(_holds_the_same(holder, saved) for _, holder, saved in self._others)
        )

    def _changed_holders(self) -> list[tuple[str, Any, Any]]:
        if self._is_untouched():
            return []
        self._promote({id(holder) for holder in self._empty if holder})
        return [entry for entry in self._holders.values() if not _holds_the_same(entry[1], entry[2])]

    def watch_view(self, tensor: Tensor) -> None:
        """Saves its shape, and which memory it has."""
        if id(tensor) not in self._tensors:
            self._tensors[id(tensor)] = _SavedTensor(tensor)

    def protect(self, tensor: Tensor) -> None:
        self.watch_view(tensor)
        storage = tensor.untyped_storage()
        if _torch.storage_identity(storage) not in self._storages:
            self._storages[_torch.storage_identity(storage)] = storage, storage.clone()  # type: ignore[no-untyped-call]

    def protect_script(self, module: Any) -> list[Tensor]:
        """Saves the attributes of a script module, and gives the tensors among them."""
        if module not in self._scripts:
            self._scripts[module] = _native.ScriptAttributes(module)
        return self._scripts[module].tensors()

    def is_reshaped(self, tensor: Tensor) -> bool:
        return id(tensor) in self._tensors and self._tensors[id(tensor)].has_changed()

    def protects_any(self) -> bool:
        return bool(self._storages)

    def written(self) -> dict[int, torch.UntypedStorage]:
        """A copy of each protected storage as it is now, by its identity."""
        return {key: storage.clone() for key, (storage, _) in self._storages.items()}  # type: ignore[no-untyped-call]

    def _changed_arrays(self) -> list[tuple[Change, Any]]:
        return [(place, saved) for place, saved in self._arrays if place.value.tobytes() != saved.tobytes()]

    def changes(self) -> list[Change]:
        found = [place for place, _ in self._changed_arrays()]
        for path, holder, saved in self._changed_holders():
            if not isinstance(holder, dict):
                found.append(Change(path, holder, WHOLE, list(holder)))
                continue
            is_reordered = holder.keys() == saved.keys() and list(holder) != list(saved)
            for key in {**saved, **holder}:
                value = holder.get(key, ABSENT)
                is_lookup = isinstance(value, torch.ScriptMethod)  # which a script module keeps for the next time
                if (value is not saved.get(key, ABSENT) or is_reordered) and not is_lookup:
                    found.append(Change(join(path, str(key)), holder, key, value))
        return found

    def places_of_written(self) -> list[Change]:
        """Where the model holds the tensors that any call has written to."""

        def is_written(value: Any) -> bool:
            tensors = find(Tensor, value) if isinstance(value, (Tensor, tuple)) else ()
            return any(
                tensor.layout is torch.strided and _torch.storage_identity(tensor.untyped_storage()) in self._storages
                for tensor in tensors
            )

        found = []
        for path, holder, saved in self._holders.values() if self._storages else ():
            if isinstance(holder, dict):
                found += [Change(join(path, str(key)), holder, key, v) for key, v in saved.items() if is_written(v)]
            elif is_written(tuple(saved)):
                found.append(Change(path, holder, WHOLE, saved))
        return found

    def keep(self, changes: Iterable[Change], written: dict[int, torch.UntypedStorage] | None = None) -> None:
        """From now on, restores these in place of what was there."""
        with self._lock:
            changes = list(changes)
            self._promote({id(change.holder) for change in changes})
            for change in changes:
                if (entry := self._holders.get(id(change.holder))) is None:
                    continue
                if change.key is WHOLE:
                    entry[2][:] = change.value
                elif change.value is ABSENT:
                    entry[2].pop(change.key, None)
                else:
                    entry[2][change.key] = change.value
            self._note_quick_test()
            for key in (written or {}).keys() & self._storages.keys():
                self._storages[key] = self._storages[key][0], (written or {})[key]

    def keep_attribute(self, module: nn.Module, name: str) -> None:
        tables = [vars(module), *(vars(module).get(table) for table in _torch.MODULE_TABLES)]
        self.keep(Change(name, table, name, table.get(name, ABSENT)) for table in tables if isinstance(table, dict))

    def restore(self) -> None:
        with self._lock:
            for _, holder, saved in self._changed_holders():
                _refill(holder, saved)
        for place, saved in self._changed_arrays():
            place.value[...] = saved
        for script in self._scripts.values():
            script.restore()
        for storage, saved in self._storages.values():
            storage[: saved.nbytes()].copy_(saved)
        for tensor in self._tensors.values():
            tensor.restore()


def fields_of(value: Any) -> dict[str, Any] | None:
    """Loggers, queues and thread pools are not the model's."""
    if isinstance(value, nn.Module):
        return vars(value)
    is_standard = type(value).__module__.partition(".")[0] in sys.stdlib_module_names
    if isinstance(value, _OPAQUE) or (
        is_standard and not isinstance(value, (types.SimpleNamespace, collections.UserDict))
    ):
        return None
    fields = getattr(value, "__dict__", None)
    return fields if type(fields) is dict else None


def _is_small_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray and value.flags.writeable and value.nbytes <= 1 << 22


def _copy(holder: Any) -> Any:
    return dict(holder) if isinstance(holder, dict) else list(holder)


def _holds_the_same(holder: Any, saved: Any) -> bool:
    if len(holder) != len(saved):
        return False
    if isinstance(holder, set):
        return holder.issuperset(saved)
    if isinstance(holder, dict):
        return all(map(operator.is_, tuple(holder.values()), saved.values())) and holder.keys() == saved.keys()
    return all(map(operator.is_, tuple(holder), saved))


def _refill(holder: Any, saved: Any) -> None:
    """Another thread may be reading a dict, so it is never empty in between."""
    if not isinstance(holder, dict):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(saved)
        return
    for key in holder.keys() - saved.keys():
        del holder[key]
    in_order = list(holder) == list(saved)
    for key, value in saved.items():
        if not in_order:
            holder.pop(key, None)
        holder[key] = value
