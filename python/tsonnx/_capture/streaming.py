"""Makes a function of a model with state: one that takes the state as arguments, and returns the next."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._call import Call
from tsonnx._capture import calls, forms
from tsonnx._capture.forms import Form, Slot
from tsonnx._capture.memory import is_wrapper
from tsonnx._capture.operators import Protecting
from tsonnx._capture.recorder import VARIES, current
from tsonnx._capture.snapshot import ABSENT, WHOLE, Change, Snapshot
from tsonnx._capture.state import are_close
from tsonnx._capture.symbols import plain
from tsonnx._diagnostics import ExportError, refusal
from tsonnx._nested import Leaf, named_leaves

_ARGUMENT = "tsonnx.state"
_WHICH_FORM = "state._form_"
_MOST_FORMS = 8
_CALLS_IN_A_ROW = 4


@dataclasses.dataclass
class _Port:
    example: Tensor
    sizes: list[int | None]  # None for one that varies


@dataclasses.dataclass
class _Other:
    """What a call has changed beside the state."""

    change: Change
    form: Form
    leaves: dict[Slot, Any]
    varies: bool

    def may_be_state(self) -> bool:
        """A few calls cannot show that a value never reaches a result, so any change to plain data is.

        Not so a table's new entry, which is taken for a cache, or a weight that each call computes anew.
        """
        key = self.change.key
        leaves: dict[Slot, Any] = {}
        try:
            first = forms.take_apart(_get(self.change), self.change.path, leaves)
        except ExportError:
            return False
        if first != self.form:
            is_new_entry = _get(self.change) is ABSENT and not (isinstance(key, str) and key.isidentifier())
            return not is_new_entry and forms.is_plain(self.form)
        return self.varies or not all(_is_same(leaves[slot], self.leaves[slot]) for slot in leaves)


def _get(place: Change) -> Any:
    return list(place.holder) if place.key is WHOLE else place.holder.get(place.key, ABSENT)


def _set(place: Change, value: Any) -> None:
    if place.key is WHOLE:
        place.holder.clear()
        (place.holder.update if isinstance(place.holder, set) else place.holder.extend)(value)
    elif value is ABSENT:
        place.holder.pop(place.key, None)
    else:
        place.holder[place.key] = value


class Streaming:
    """The state as a whole has a few forms, such as that before the first call and that after it. An input says which.

    A call may show another form, or other sizes. Those count from the next `widen` on.
    """

    def __init__(self, function: Callable[..., Any], call: Call, snapshot: Snapshot, held: Mapping[str, Any]) -> None:
        """`held` are the model's attributes, by their paths."""
        self._function, self._call, self._snapshot = function, call, snapshot
        self._held = {path: value for path, value in held.items() if isinstance(value, Tensor)}
        self._written: set[str] = set()  # the slots that any call has written in place
        self._shared: dict[str, str] = {}  # for a slot, what any call has left sharing its memory
        self._places: list[Change] = []
        self._others: list[_Other] = []
        self._forms: list[tuple[Form, ...]] = [()]
        self._ports: dict[Slot, _Port] = {}
        self._names: dict[Slot, str] = {}
        self._first: dict[Slot, Tensor] = {}
        self._latest_form = 0  # after calls on the example
        self._seen: list[tuple[tuple[Form, ...], dict[Slot, Tensor]]] = []

    def keep(self, places: Sequence[Change]) -> bool:
        """Adds them to the state, with whatever else calls have changed, and says whether any is new."""
        others, self._others = [other.change for other in self._others if other.may_be_state()], []
        places = [place for place in places if not isinstance(place.value, torch.ScriptMethod)]  # noted at first use
        known = {place.place for place in self._places}
        every = {place.place: place for place in [*self._places, *others, *places]}.values()
        self._places = sorted((p for p in every if not any(_holds(q, p) for q in every)), key=lambda p: p.path)
        if {place.place for place in self._places} <= known:
            return False
        self._forms, self._ports, self._seen = [], {}, []
        self._first = self._note()[2]
        with torch.random.fork_rng(devices=[]), self._for_real(), contextlib.suppress(_Failed):
            for _ in range(_CALLS_IN_A_ROW):
                self._outputs(self._call, self._function)
                self._note()
        latest = self._seen[-1][0]
        self.widen({})
        self._latest_form = self._forms.index(latest)
        return True

    def widen(self, output_shapes: Mapping[str, Sequence[int | None]]) -> bool:
        """By what calls have shown since, and the shapes that an export has found. Says whether that was anything."""
        before = len(self._forms), [list(port.sizes) for port in self._ports.values()]
        for slot, name in self._names.items():
            if slot in self._ports and f"next_{name}" in output_shapes:
                _generalize(self._ports[slot].sizes, output_shapes[f"next_{name}"])
        is_first = not self._forms
        for form, leaves in self._seen:
            self._add_form(form)
            for slot, leaf in leaves.items():
                port = self._ports.setdefault(slot, _Port(leaf, list(leaf.shape)))
                _generalize(port.sizes, leaf.shape)
                port.example = leaf if is_first else port.example
        self._seen.clear()
        self._names = _names_of(list(self._ports))
        return before != (len(self._forms), [port.sizes for port in self._ports.values()])

    def example(self) -> Call:
        return self._with_state(self._as_inputs(self._latest_form, {s: p.example for s, p in self._ports.items()}))

    def first_state(self) -> dict[str, Tensor]:
        return self._as_inputs(0, self._first)

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        return {
            self._names[slot]: {axis: "" for axis, size in enumerate(port.sizes) if size is None}
            for slot, port in self._ports.items()
        }

    def check(self, output_names: Sequence[str]) -> None:
        """Holds the function to the model itself, over several calls. The state's outputs cannot be renamed."""
        if names := sorted(self._written & self._shared.keys()):
            raise refusal(
                f"the state '{names[0]}' may share its memory with '{self._shared[names[0]]}', and is written in place",
                "keep a clone() of it",
            )
        if not self._places:
            return
        with torch.random.fork_rng(devices=[]), self._for_real():
            expected = [self._outputs(self._call, self._function) for _ in range(_CALLS_IN_A_ROW)]
        if any(output_names[len(expected[0]) :]):
            raise refusal(f"there are {len(output_names)} output names for {len(expected[0])} outputs")
        state = self.first_state()
        with torch.random.fork_rng(devices=[]):
            for count, own in enumerate(expected, 1):
                with self._for_real():  # one at a time, as the file keeps nothing else
                    outputs = self._outputs(self._with_state(state), self)
                state = dict(zip(state, map(Tensor.contiguous, outputs[len(own) :]), strict=True))
                if not are_close(own, outputs[: len(own)]):
                    raise refusal(
                        f"call {count} gives another result when the state is passed as tensors",
                        "the model keeps more, such as in a closure or a global, or parts of its state share memory",
                    )

    def __call__(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        given = kwargs.pop(_ARGUMENT)
        last = len(self._forms) - 1
        form = self._forms[next((i for i in range(last) if given[_WHICH_FORM] == i), last)]
        leaves = {
            slot: given[self._names[slot]].item() if slot.is_number else given[self._names[slot]].clone()
            for slot in _slots_in(form)
        }
        originals, values = list(map(_get, self._places)), [forms.put_together(part, leaves) for part in form]
        try:
            for place, value in zip(self._places, values, strict=True):
                _set(place, value)
            result = self._function(*args, **kwargs)
            self._note_writes(form, values, leaves, given)
            form, leaves, _ = self._note()
            self._note_sharing(form, leaves)
        finally:
            for place, original in zip(self._places, originals, strict=True):
                _set(place, original)
        self._note_others()
        if form not in self._forms:
            raise RuntimeError("the state takes a form that it has not had before")
        outputs = self._as_inputs(self._forms.index(form), leaves)
        return {"output": result, **{f"next_{name}": leaf for name, leaf in outputs.items()}}

    def _note(self) -> tuple[tuple[Form, ...], dict[Slot, Any], dict[Slot, Tensor]]:
        """The state as it is now: its form, its leaves, and copies of those that no recording knows of."""
        leaves: dict[Slot, Any] = {}
        form = tuple(forms.take_apart(_get(place), place.path, leaves) for place in self._places)
        with _torch.without_function_modes(), _torch.without_dispatch_modes():
            copies = {slot: calls.as_tensor(plain(leaf)).detach().clone() for slot, leaf in leaves.items()}
        self._seen.append((form, copies))
        return form, leaves, copies

    def _note_others(self) -> None:
        for change in self._snapshot.changes():
            leaves: dict[Slot, Any] = {}
            with contextlib.suppress(ExportError):
                form = forms.take_apart(change.value, change.path, leaves)
                sources = current.recorder.sources_of(list(leaves.values())) if current.recorder else 0
                values = {slot: plain(leaf) for slot, leaf in leaves.items()}
                self._others.append(_Other(change, form, values, bool(sources & VARIES)))

    def _note_writes(
        self, form: Sequence[Form], values: Sequence[Any], leaves: Mapping[Slot, Any], given: Mapping[str, Tensor]
    ) -> None:
        """Of the values that a call has started from, those that it has changed in place."""
        for slot, leaf in leaves.items():
            if not slot.is_number and not _is_same(leaf, given[self._names[slot]]):
                self._written.add(slot.name)
        for place, part, value in zip(self._places, form, values, strict=True):
            now: dict[Slot, Any] = {}
            if forms.take_apart(value, place.path, now) != part or any(now[s] is not leaves[s] for s in now):
                self._written.add(place.path)

    def _note_sharing(self, form: Sequence[Form], leaves: Mapping[Slot, Any]) -> None:
        """The file's inputs share no memory, so there a write to one reaches no other."""
        tensors = {slot.name: leaf for slot, leaf in leaves.items() if not slot.is_number}
        for name, leaf in tensors.items():
            if leaf.layout is torch.strided and not leaf.is_contiguous():  # which decides whether reshape() copies
                self._shared.setdefault(name, f"{name}.reshape()")
            for other, tensor in itertools.chain(tensors.items(), self._held.items()):
                if other != name and _overlap(leaf, tensor):
                    self._shared.setdefault(name, other)
        owners = {id(place.holder): place.path for place in self._places}
        holders = set(owners)  # which calls write to
        for place, part in zip(self._places, form, strict=True):
            for container in forms.mutables_of(part):
                if id(container) in owners:
                    self._shared |= {place.path: owners[id(container)], owners[id(container)]: place.path}
                if id(container) in holders:
                    self._written.add(place.path)
                owners[id(container)] = place.path

    def _add_form(self, form: tuple[Form, ...]) -> None:
        if form in self._forms:
            return
        for known in self._forms:
            for old, new in zip(known, form, strict=True):
                texts = forms.texts_of(old)
                for name, text in forms.texts_of(new).items():
                    if texts.get(name, text) != text:
                        raise forms.state_refusal(name, "it is a string that changes")
        if len(self._forms) == _MOST_FORMS:
            name = next(p.path for p, old, new in zip(self._places, self._forms[-1], form, strict=True) if old != new)
            raise forms.state_refusal(name, "its length, its keys or its rank keep changing")
        self._forms.append(form)

    def _as_inputs(self, form: int, leaves: Mapping[Slot, Any]) -> dict[str, Any]:
        """With a filler for each slot that this form lacks."""
        inputs = {_WHICH_FORM: torch.tensor(form)} if len(self._forms) > 1 else {}
        for slot, port in self._ports.items():
            is_there = slot in leaves
            inputs[self._names[slot]] = (
                leaves[slot] if is_there else torch.zeros([size or 0 for size in port.sizes], dtype=slot.dtype)
            )
        return inputs

    def _with_state(self, state: Mapping[str, Tensor]) -> Call:
        return dataclasses.replace(self._call, keywords=[*self._call.keywords, (_ARGUMENT, dict(state))])

    @contextlib.contextmanager
    def _for_real(self) -> Iterator[None]:
        """Unrecorded calls, which are taken back."""
        try:
            with torch.no_grad(), Protecting(self._snapshot.protect):
                yield
        finally:
            self._snapshot.restore()

    def _outputs(self, call: Call, function: Callable[..., Any]) -> list[Tensor]:
        copies: list[Leaf] = [leaf.clone() if isinstance(leaf, Tensor) else leaf for _, leaf in call.named_leaves()]
        try:
            result = call.with_leaves(copies).apply(function)
        except ExportError:
            raise
        except Exception as error:
            raise _Failed(calls.failure(error, "the model fails on a later call").diagnostics) from error
        return [calls.as_tensor(leaf).clone() for _, leaf in named_leaves(result, "output", private=False)]


class _Failed(ExportError):
    """The model does, on the example."""


def _holds(outer: Change, inner: Change) -> bool:
    if outer.path == inner.path:
        return inner.key is WHOLE and outer.key is not WHOLE
    return inner.path.startswith(f"{outer.path}.")


def _is_dense(tensor: Tensor) -> bool:
    return tensor.layout is torch.strided and not tensor.is_nested and not is_wrapper(tensor)


def _is_same(a: Any, b: Any) -> bool:
    """Of two tensors or numbers. One that cannot be read, such as a fake tensor, is the same as any."""
    with _torch.without_function_modes(), _torch.without_dispatch_modes():
        if not isinstance(a, Tensor):
            return bool(plain(a) == plain(b))
        if not (_is_dense(a) and _is_dense(b)):
            return True
        return a.shape == b.shape and bool(((a == b) | (a.isnan() & b.isnan())).all())


def _overlap(a: Tensor, b: Tensor) -> bool:
    """Whether the spans do, from the first byte of each to its last."""

    def span(tensor: Tensor) -> tuple[int, int]:
        last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
        return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()

    with _torch.without_function_modes(), _torch.without_dispatch_modes():
        if not all(_is_dense(tensor) and tensor.numel() for tensor in (a, b)):
            return False
        if _torch.storage_identity(a.untyped_storage()) != _torch.storage_identity(b.untyped_storage()):
            return False
        return span(a)[0] < span(b)[1] and span(b)[0] < span(a)[1]


def _generalize(sizes: list[int | None], other: Sequence[int | None]) -> None:
    sizes[:] = [size if size == theirs else None for size, theirs in zip(sizes, other, strict=False)]


def _slots_in(form: tuple[Form, ...]) -> list[Slot]:
    return [part for whole in form for part in forms.parts_of(whole) if isinstance(part, Slot)]


def _names_of(slots: Sequence[Slot]) -> dict[Slot, str]:
    """Of several slots for one attribute, the latest has its name."""
    latest = {slot.name: slot for slot in slots}
    return {s: f"state.{s.name}" + ("" if latest[s.name] == s else f"._form_{i}") for i, s in enumerate(slots)}
