"""Reads `dynamic_shapes`, in the forms that torch.export takes."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from tsonnx import _native, _torch
from tsonnx._call import Call
from tsonnx._diagnostics import refusal
from tsonnx._nested import named_leaves

_UNBOUNDED = 2**63 - 1


def declare(options: _native.Options, shapes: Any, model: Any, call: Call) -> None:
    leaves = call.named_leaves()
    if isinstance(shapes, torch.export.ShapesCollection):
        known = _torch.shapes_by_identity(shapes)
        by_leaf = [known.get(id(leaf)) if isinstance(leaf, torch.Tensor) else None for _, leaf in leaves]
    else:
        if isinstance(shapes, torch.export.AdditionalInputs):
            args, kwargs = tuple(value for _, value in call.positional), dict(call.keywords)
            shapes = shapes.dynamic_shapes(model, args, kwargs)  # type: ignore[no-untyped-call]
        by_leaf = list(_of_arguments(shapes, call))
    for position, ((name, leaf), shape) in enumerate(zip(leaves, by_leaf, strict=True)):
        if isinstance(leaf, torch.Tensor):
            for axis, dim in _axes(shape, leaf, name):
                _declare_axis(options, position, axis, dim, f"axis {axis} of '{name}'", leaf.size(axis))


def _of_arguments(shapes: Any, call: Call) -> Iterator[Any]:
    """One entry for each leaf."""
    arguments = call.positional + call.keywords
    if isinstance(shapes, (list, tuple)):
        names = [name for name, _ in call.positional] + call.keywords_as_given
        if len(shapes) > len(names):
            raise refusal(f"dynamic_shapes has {len(shapes)} entries, but the model is given {len(names)} arguments")
        shapes = dict(zip(names, shapes, strict=False))
    if not isinstance(shapes, Mapping):
        raise TypeError(f"dynamic_shapes must be a dict, a tuple or a list, not {shapes!r}")
    by_name = dict(shapes)
    for key in shapes.keys() - dict(arguments).keys():  # *args and **kwargs have one entry each
        entry = by_name[key]
        spread = entry if isinstance(entry, Mapping) else {f"{key}_{i}": item for i, item in enumerate(entry or ())}
        if not spread.keys() <= dict(arguments).keys() or (not spread and entry is not None):
            raise refusal(f"dynamic_shapes names {key!r}, but the arguments are {', '.join(dict(arguments))}")
        by_name |= spread
    for name, value in arguments:
        shape = by_name.get(name)
        is_lone_varargs = isinstance(value, torch.Tensor) and isinstance(shape, (list, tuple)) and len(shape) == 1
        yield from _of_value(shape[0] if is_lone_varargs and _is_container(shape[0]) else shape, value, name)  # type: ignore[index]


def _is_container(shape: Any) -> bool:
    return isinstance(shape, (Mapping, list, tuple))


def _of_value(shape: Any, value: Any, name: str) -> Iterator[Any]:
    count = len(named_leaves(value, name))
    if isinstance(value, torch.Tensor) or shape is None or not _is_container(shape):
        yield from [shape] * count
        return
    if dataclasses.is_dataclass(value) and not isinstance(value, Mapping):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping) and isinstance(shape, Mapping) and shape.keys() <= value.keys():
        pairs = [(shape.get(key), item) for key, item in value.items()]
    elif isinstance(value, (Mapping, list, tuple)):
        items = list(value.values() if isinstance(value, Mapping) else value)
        if len(items) != len(shape):
            items = [item for item in items if item is not None]
        pairs = (
            list(zip(shape, items, strict=True)) if len(shape) == len(items) and not isinstance(shape, Mapping) else []
        )
    else:  # such as a Hugging Face cache: its tensors in order
        flat = list(_tensor_shapes(shape))
        pairs = (
            list(zip(flat, [leaf for _, leaf in named_leaves(value, name)], strict=True)) if len(flat) == count else []
        )
    if count and not pairs:
        raise refusal(f"dynamic_shapes for '{name}' is not nested as that argument is")
    for inner, item in pairs:
        yield from _of_value(inner, item, name)


def _tensor_shapes(shape: Any) -> Iterator[Any]:
    items = list(shape.values()) if isinstance(shape, Mapping) else shape
    if shape is None or not any(map(_is_container, items)):
        yield shape
    else:
        for item in items:
            yield from _tensor_shapes(item)


def _axes(shape: Any, tensor: torch.Tensor, name: str) -> Iterator[tuple[int, Any]]:
    if shape is not None and not _is_container(shape):
        raise TypeError(f"dynamic_shapes for '{name}' must be a dict from axis to Dim, a list of Dims or None")
    if isinstance(shape, (list, tuple)) and len(shape) != tensor.dim():
        raise refusal(f"dynamic_shapes has {len(shape)} axes for '{name}', whose rank is {tensor.dim()}")
    for axis, dim in shape.items() if isinstance(shape, Mapping) else enumerate(shape or ()):
        if type(axis) is not int or not -tensor.dim() <= axis < tensor.dim():
            raise refusal(f"dynamic_shapes names axis {axis!r} of '{name}', whose rank is {tensor.dim()}")
        yield axis % tensor.dim(), dim


def _range(dim: Any) -> tuple[int, int]:
    return int(dim.min or 0), _UNBOUNDED if dim.max is None or dim.max >= _UNBOUNDED else int(dim.max)


def _declare_axis(options: _native.Options, position: int, axis: int, dim: Any, place: str, size: int) -> None:
    dim = getattr(dim, "value", dim) if isinstance(dim, torch.export.Dim) else dim
    if isinstance(dim, int):
        if dim != size:
            raise refusal(f"dynamic_shapes says that {place} has size {dim}, but the example has {size}")
    elif isinstance(dim, str):
        options.set_axis(position, axis, dim, None)
    elif isinstance(dim, torch.export.Dim):
        root = getattr(dim, "root", dim)
        options.set_range(root.__name__, *_range(root))
        options.set_axis(position, axis, dim.__name__, None)
    elif isinstance(dim, type(torch.export.Dim.AUTO)):
        if dim.type.name != "STATIC":
            options.set_axis(position, axis, "", _range(dim))
    elif dim is not None:
        raise TypeError(f"dynamic_shapes for {place} must be a Dim, a name, an int or None, not {dim!r}")
