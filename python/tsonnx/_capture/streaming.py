"""Makes a function of a model with state: one that takes the state as arguments, and returns the next."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._call import Call
from tsonnx._capture import calls, forms
from tsonnx._capture.forms import Form, Slot
from tsonnx._capture.operators import Protecting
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

    def __init__(self, function: Callable[..., Any], call: Call, snapshot: Snapshot) -> None:
        self._function, self._call, self._snapshot = function, call, snapshot
        self._places: list[Change] = []
        self._forms: list[tuple[Form, ...]] = []
        self._ports: dict[Slot, _Port] = {}
        self._names: dict[Slot, str] = {}
        self._first: dict[Slot, Tensor] = {}
        self._latest_form = 0  # after calls on the example
        self._seen: list[tuple[tuple[Form, ...], dict[Slot, Tensor]]] = []

    def keep(self, places: Sequence[Change]) -> bool:
        """Adds them to the state, and says whether any is new."""
        known = {place.place for place in self._places}
        every = {place.place: place for place in [*self._places, *places]}.values()
        self._places = sorted((p for p in every if not any(_holds(q, p) for q in every)), key=lambda p: p.path)
        if {place.place for place in self._places} <= known:
            return False
        self._forms, self._ports, self._seen = [], {}, []
        self._first = self._note()[2]
        with self._for_real(), contextlib.suppress(_Failed):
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

    def check(self) -> None:
        """Holds the function to the model itself, over several calls."""
        with self._for_real():
            expected = [self._outputs(self._call, self._function) for _ in range(_CALLS_IN_A_ROW)]
        state = self.first_state()
        with self._for_real():
            for count, own in enumerate(expected, 1):
                outputs = self._outputs(self._with_state(state), self)
                state = dict(zip(state, outputs[len(own) :], strict=True))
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
        originals = list(map(_get, self._places))
        try:
            for place, part in zip(self._places, form, strict=True):
                _set(place, forms.put_together(part, leaves))
            result = self._function(*args, **kwargs)
            form, leaves, _ = self._note()
        finally:
            for place, original in zip(self._places, originals, strict=True):
                _set(place, original)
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
        """Unrecorded calls, which draw the same random numbers each time and are taken back."""
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]), Protecting(self._snapshot.protect):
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


def _generalize(sizes: list[int | None], other: Sequence[int | None]) -> None:
    sizes[:] = [size if size == theirs else None for size, theirs in zip(sizes, other, strict=False)]


def _slots_in(form: tuple[Form, ...]) -> list[Slot]:
    return [part for whole in form for part in forms.parts_of(whole) if isinstance(part, Slot)]


def _names_of(slots: Sequence[Slot]) -> dict[Slot, str]:
    """Of several slots for one attribute, the latest has its name."""
    latest = {slot.name: slot for slot in slots}
    return {s: f"state.{s.name}" + ("" if latest[s.name] == s else f"._form_{i}") for i, s in enumerate(slots)}
