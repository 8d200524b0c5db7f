"""Brings nodes that a symbolic has written for an older opset to what they mean in opset 23."""

from collections.abc import Callable
from typing import Any

_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
# These were attributes once. They are the inputs after the first.
_FORMER_ATTRIBUTES = {
    **dict.fromkeys(("Reduce", "Squeeze", "Unsqueeze"), ("axes_i",)),
    "Split": ("split_i",),
    "Clip": ("min_f", "max_f"),
    "Dropout": ("ratio_f",),
    "Pad": ("pads_i", "value_f"),
    "Slice": ("starts_i", "ends_i", "axes_i"),
}


def respell(kind: str, inputs: list[Any], attributes: dict[str, Any], outputs: int, opset: int) -> None:
    """Changes the inputs and attributes in place. `opset` tells which default holds where that has changed."""
    family = "Reduce" if kind.startswith("Reduce") else kind
    moved = [attributes.pop(key, None) for key in _FORMER_ATTRIBUTES.get(family, ())]
    while moved and moved[-1] is None:
        moved.pop()
    inputs += moved
    if kind in _SOFTMAXES and opset < 13:
        attributes.setdefault("axis_i", 1)
    if kind == "Split" and len(inputs) == 1:
        attributes.setdefault("num_outputs_i", outputs)
    if kind == "GridSample" and "mode_s" in attributes:
        attributes["mode_s"] = attributes["mode_s"].removeprefix("bi")
    if kind == "RoiAlign" and opset < 16:
        attributes.setdefault("coordinate_transformation_mode_s", "output_half_pixel")
    if kind == "DFT" and len(inputs) < 3 and ("axis_i" in attributes or opset < 20):
        inputs += [None] * (2 - len(inputs)) + [attributes.pop("axis_i", 1)]


def spans_several_axes(kind: str, x: Any, attributes: dict[str, Any], opset: int) -> bool:
    """Before opset 13, a softmax took all axes from its own on as one."""
    if opset >= 13 or kind not in _SOFTMAXES:
        return False
    axis = attributes["axis_i"]
    return axis != -1 and (x.shape is None or axis != len(x.shape) - 1)


def over_several_axes(op: Callable[..., Any], kind: str, x: Any, axis: int) -> Any:
    rows = op(kind, op("Flatten", x, axis_i=axis), axis_i=-1)
    return op("Reshape", rows, op("Shape", x), allowzero_i=1)
