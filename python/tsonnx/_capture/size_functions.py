"""Wrappers for functions on sizes that would otherwise turn a symbol into a plain number, or branch on it."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx._capture import sites
from tsonnx._capture.containers import find
from tsonnx._capture.operators import run_step
from tsonnx._capture.recorder import current
from tsonnx._capture.symbols import SYMBOLS, extreme, logarithm, plain
from tsonnx._capture.tape import ReadForm


def following_len(builtin: Callable[[Any], int]) -> Callable[[Any], int]:
    """Tensor.__len__ must give a plain int."""

    def length(value: Any, /) -> Any:
        if isinstance(value, Tensor) and current.recorder and type(value).__len__ is Tensor.__len__ and value.dim() > 0:
            return value.size(0)
        if (recorder := current.recorder) and recorder.container_sources and not isinstance(value, Tensor):
            is_ours = sites.is_ours(sys._getframe(1).f_code.co_filename)
            recorder.sources_read |= 0 if is_ours else recorder.container_sources.get(id(value), 0)
        return builtin(value)

    return length


def following_extreme(builtin: Callable[..., Any]) -> Callable[..., Any]:
    """Of numbers of one type, without the branch that comparing them would be."""

    def follow(*args: Any, **kwargs: Any) -> Any:
        if current.recorder is None or kwargs or not args:
            return builtin(*args, **kwargs)
        items = args if args[1:] else tuple(args[0])
        if any(isinstance(item, SYMBOLS) for item in items) and {i.__class__ for i in items} in ({int}, {float}):
            return functools.reduce(functools.partial(extreme, builtin.__name__), items)
        return builtin(items)

    return follow


def following_broadcast_shapes(original: Callable[..., torch.Size]) -> Callable[..., torch.Size]:
    """PyTorch's own branches on each pair of sizes."""

    def broadcast_shapes(*shapes: Any) -> torch.Size:
        if (recorder := current.recorder) is None or not find(SYMBOLS, shapes):
            return original(*shapes)
        lists = [list(shape) if isinstance(shape, (tuple, list)) else [shape] for shape in shapes]
        result = lists[0]
        for shape in lists[1:]:
            step = recorder.add_operator("aten::broadcast_shapes.", (result, shape))
            sizes = run_step(recorder, step, original, plain((result, shape)), {})
            result = recorder.bind_items(list(sizes), step)
        return torch.Size(result)

    broadcast_shapes.__prepare_scriptable__ = lambda: original  # type: ignore[attr-defined]
    return broadcast_shapes


def checking_scale(infer: Callable[[Tensor, Any], float]) -> Callable[[Tensor, Any], float]:
    """RoiAlign needs a constant scale. It is rounded to a power of 2, which only a sliver of an image changes."""

    def infer_scale(feature: Tensor, image_size: Any) -> float:
        if current.recorder is None:
            return infer(feature, image_size)
        ratio = feature.size(-2) / image_size[0]
        exponent = round(logarithm(ratio) / math.log(2))
        if isinstance(exponent, SYMBOLS):
            exponent = exponent.node.read("the scale of a feature map", ReadForm.PREMISE)
        return math.ldexp(1, exponent)

    infer_scale.__prepare_scriptable__ = lambda: infer  # type: ignore[attr-defined]
    return infer_scale
