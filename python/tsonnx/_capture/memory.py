"""Which step made each live tensor, and what has been written to its memory. Nothing here keeps a tensor alive."""

import weakref
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from tsonnx._capture.tape import Result

T = TypeVar("T")


class IdentityMap(Generic[T]):
    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Any], T]] = {}

    def get(self, key: object) -> T | None:
        entry = self._entries.get(id(key))
        return entry[1] if entry is not None and entry[0]() is key else None

    def set(self, key: object, value: T) -> T:
        self._entries[id(key)] = weakref.ref(key), value
        return value


class Memory:
    """A storage."""

    __slots__ = ("is_dense", "is_outside", "latest", "sources", "views")

    def __init__(self, is_outside: bool, is_dense: bool) -> None:
        self.is_outside = is_outside  # no step made it
        self.is_dense = is_dense  # or else it stands for one tensor that has no storage
        self.sources = 0  # of what was written to it
        self.views: dict[Any, Result | None] = {}  # the step that made each shape of view; None if several did
        self.latest: tuple[Result, Any] | None = None


class Tensors:
    def __init__(self) -> None:
        self.results = IdentityMap[tuple[Result, Memory]]()
        self._memories = IdentityMap[Memory]()

    def memory_of(self, tensor: Tensor, *, is_outside: bool) -> Memory:
        """`is_outside` counts if the storage is new."""
        is_dense = (
            tensor.layout is torch.strided
            and not tensor.is_nested
            and (type(tensor) is Tensor or not is_wrapper(tensor))
        )
        storage = tensor.untyped_storage() if is_dense else tensor
        return self._memories.get(storage) or self._memories.set(storage, Memory(is_outside, is_dense))

    def bind(self, tensor: Tensor, result: Result, *, is_same_view: bool = False) -> None:
        memory = self.memory_of(tensor, is_outside=False)
        self.results.set(tensor, (result, memory))
        if memory.is_dense:
            view = geometry(tensor)
            memory.latest = result, view
            memory.views[view] = result if is_same_view or view not in memory.views else None

    def bind_to_latest(self, tensor: Tensor, since: int) -> None:
        """For a new object of the view that was last made of its memory, if that was no earlier than this step."""
        memory = self.memory_of(tensor, is_outside=True)
        if self.results.get(tensor) is None and memory.latest and memory.latest[0] >= since:
            result, view = memory.latest
            if view == geometry(tensor):
                self.results.set(tensor, (result, memory))


def geometry(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype


def is_wrapper(tensor: Tensor) -> bool:
    """Whether it is of a subclass that carries out operators itself."""
    return type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__
