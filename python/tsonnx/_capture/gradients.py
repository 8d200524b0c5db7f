"""Runs functions under autograd so that every size gives one program.

PyTorch's own steps differ on an axis of size 0 or 1, and with the strides of a tensor.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._capture.operators import aten
from tsonnx._capture.recorder import Recorder, current
from tsonnx._capture.symbols import extreme


def _recorder() -> Recorder:
    assert current.recorder is not None
    return current.recorder


@contextlib.contextmanager
def autograd(recorder: Recorder, *, on: bool = True) -> Iterator[None]:
    outer, recorder.pins_all_sizes = recorder.pins_all_sizes, on
    try:
        with _torch.set_key_excluded(_torch.DispatchKey.AutogradFunctionality, not on):
            yield
    finally:
        recorder.pins_all_sizes = outer


class _Linear(torch.autograd.Function):
    """A linear function and its transpose, which are recorded whole and with their symbols."""

    @staticmethod
    def forward(context: Any, tensor: Tensor, function: Any, transpose: Any) -> Any:
        context.functions = transpose, function
        with autograd(_recorder(), on=False):
            return function(tensor)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return _linear(gradient, *context.functions), None, None


_linear: Callable[..., Tensor] = _Linear.apply


class _Product(torch.autograd.Function):
    """matmul, whose own steps depend on the sizes and strides of its operands."""

    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor) -> Any:
        context.operands, context.sizes = (a, b), (_recorder().sizes(a), _recorder().sizes(b))
        with autograd(_recorder(), on=False):
            return aten.matmul.default(a, b)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        with _torch.without_function_modes():
            a, b = (_linear(operand, aten.mH.default, aten.mH.default) for operand in context.operands)
            pairs = zip(((gradient, b), (a, gradient)), context.sizes, context.needs_input_grad, strict=True)
            return tuple(_summed(_product(*pair), sizes) if is_needed else None for pair, sizes, is_needed in pairs)


_product: Callable[[Tensor, Tensor], Tensor] = _Product.apply


def _matmul(input: Tensor, other: Tensor) -> Tensor | None:
    if any(tensor.dim() < 2 or tensor.layout is not torch.strided for tensor in (input, other)):
        return None
    with _torch.without_function_modes():
        return _product(input, other)


def _affine(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    product = _matmul(input, weight.t()) if input.dim() > 2 else None
    return product if product is None or bias is None else product + bias


def _summed(tensor: Tensor, shape: list[Any]) -> Tensor:
    sizes = _recorder().sizes(tensor)
    return _linear(tensor, lambda t: aten.sum_to_size.default(t, shape), lambda t: aten.expand.default(t, sizes))


def _expanded(tensor: Tensor, expand: Callable[[Tensor], Tensor]) -> Tensor:
    with _torch.without_function_modes():
        sizes = _recorder().sizes(tensor)
        return _linear(tensor, expand, lambda gradient: aten.sum_to_size.default(gradient, sizes))


def broadcast(recorder: Recorder, args: Any, *, in_place: bool) -> Any:
    """Expands the operands that need a gradient. One without axes stays, as it counts for less in promotion."""
    tensors = [arg for arg in args if isinstance(arg, Tensor) and recorder.rank(arg) > 0]
    if len(tensors) < 2 or any(tensor.layout is not torch.strided for tensor in tensors):
        return args
    shape = torch.broadcast_shapes(*map(recorder.sizes, tensors))  # type: ignore[no-untyped-call]
    expand = lambda tensor: aten.expand.default(tensor, shape)  # noqa: E731
    wanted = {id(tensor) for tensor in tensors if tensor.requires_grad and not (in_place and tensor is args[0])}
    return [_expanded(arg, expand) if id(arg) in wanted else arg for arg in args]


def _expand(tensor: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    shape = size if size is not None else sizes[0] if isinstance(sizes[0], (tuple, list)) else sizes
    return _expanded(tensor, lambda tensor: aten.expand.default(tensor, shape))


def _reshaping(op: Any) -> Callable[..., Tensor]:
    """For an operator that gives a view at some sizes, and a copy at others."""

    def reshape(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        sizes = input.shape
        with _torch.without_function_modes():
            result = _linear(input, lambda t: op(t, *args, **kwargs), lambda t: aten.reshape.default(t, sizes))
        _recorder().hide_sharing(input, result)
        return result

    return reshape


def _cumulative_sum(input: Tensor, dim: int, **others: Any) -> Tensor | None:
    if others:
        return None
    forward = lambda tensor: aten.cumsum.default(tensor, dim)  # noqa: E731
    return _linear(input, forward, lambda tensor: forward(tensor.flip(dim)).flip(dim))  # type: ignore[no-untyped-call]


def _product_of_elements(input: Tensor, dim: int | None = None, keepdim: bool = False, **others: Any) -> Tensor | None:
    """The derivative of cumprod is one operator."""
    if others or input.dim() == 0 or input.is_complex():
        return None
    lanes = input.flatten() if dim is None else input.movedim(dim, -1)
    product = torch.constant_pad_nd(lanes, [1, 0], 1).cumprod(-1).select(-1, -1)
    return product.unsqueeze(dim) if keepdim and dim is not None else product


def _wide_variance(
    input: Tensor, dim: Any = None, unbiased: bool = True, keepdim: bool = False, **others: Any
) -> Tensor | None:
    """In float64, where no square of a float32 overflows or vanishes."""
    correction = others.pop("correction", None)
    if others or isinstance(dim, bool) or input.dtype not in (torch.float32, torch.float64) or input.dim() == 0:
        return None
    axes, wide = [dim] if isinstance(dim, int) else list(dim or range(input.dim())), input.double()
    count = torch.ones_like(wide).sum(axes, keepdim=keepdim)
    deviations = wide - wide.mean(axes, keepdim=True)
    freedom = (count - (int(unbiased) if correction is None else correction)).clamp(min=0)
    return (deviations * deviations).sum(axes, keepdim=keepdim) / freedom


def _variance(input: Tensor, *args: Any, **kwargs: Any) -> Tensor | None:
    """PyTorch's derivative differs where no degree of freedom is left."""
    variance = _wide_variance(input, *args, **kwargs)
    return None if variance is None else variance.to(input.dtype)


def _deviation(input: Tensor, *args: Any, **kwargs: Any) -> Tensor | None:
    """As in PyTorch, a deviation of 0 has a gradient of 0."""
    if (variance := _wide_variance(input, *args, **kwargs)) is None:
        return None
    root: Tensor = variance.masked_fill(variance == 0, 1).sqrt()
    return root.masked_fill(variance == 0, 0).to(input.dtype)


def _batch_norm(x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *rest: Any) -> Any:
    """PyTorch's has a path of its own for an empty batch."""
    if training or mean.dtype != x.dtype:
        return None
    _, epsilon, _ = rest
    shape = [-1] + [1] * (x.dim() - 2)
    scale = (variance + epsilon).rsqrt() * (1 if weight is None else weight)
    return (x - mean.view(shape)) * scale.view(shape) + (0 if bias is None else bias.view(shape))


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor | None:
    """The backward pass of a fused kernel is one operator, which needs what only that kernel saves."""
    if dropout_p:
        return None
    if enable_gqa:
        key, value = (t.repeat_interleave(query.size(-3) // t.size(-3), -3) for t in (key, value))
    scores = query @ key.transpose(-1, -2) * (extreme("max", query.size(-1), 1) ** -0.5 if scale is None else scale)
    if is_causal:
        scores = scores.masked_fill(scores.new_ones(scores.shape[-2:], dtype=torch.bool).triu(1), -math.inf)
    if attn_mask is not None:
        scores = scores.masked_fill(~attn_mask, -math.inf) if attn_mask.dtype is torch.bool else scores + attn_mask
    is_hidden = (scores == -math.inf).all(-1, keepdim=True)
    return scores.masked_fill(is_hidden, 0).softmax(-1).masked_fill(is_hidden, 0) @ value


def _lstm(input: Tensor, state: Any, weights: Any, *settings: Any) -> Any:
    """Step by step, for the same reason. PyTorch does so itself for packed sequences and projections."""
    if isinstance(state, Tensor) or state[0].size(2) != state[1].size(2):
        return None
    has_biases, layers, dropout, training, bidirectional, batch_first = settings
    if dropout and training:
        return None
    time, count = int(batch_first), 4 if has_biases else 2
    last_states: list[Any] = []
    for _ in range(layers):
        directions = []
        for order in (1, -1) if bidirectional else (1,):
            i = len(last_states)
            carried, outputs = (state[0][i], state[1][i]), []
            for step in input.unbind(time)[::order]:
                carried = torch.lstm_cell(step, carried, *weights[i * count : (i + 1) * count])
                outputs.append(carried[0])
            last_states.append(carried)
            directions.append(torch.stack(outputs[::order], time))
        input = torch.cat(directions, 2)
    return input, *(torch.stack(parts) for parts in zip(*last_states, strict=True))


BROADCASTING = {"add", "sub", "mul", "div", "true_divide", "pow", "maximum", "minimum", "where", "atan2"}
# What runs in place of a function. A result of None leaves it to PyTorch.
FORMS: dict[str, Callable[..., Tensor | None]] = {
    "expand": _expand,
    "expand_as": lambda tensor, other: _expand(tensor, other.shape),
    "matmul": _matmul,
    "linear": _affine,
    "outer": lambda input, vec2: input.unsqueeze(1) * vec2,
    "reshape": _reshaping(Tensor.reshape),
    "flatten": _reshaping(Tensor.flatten),
    "contiguous": _reshaping(aten.contiguous.default),
    "cumsum": _cumulative_sum,
    "prod": _product_of_elements,
    "var": _variance,
    "std": _deviation,
    "batch_norm": _batch_norm,
    "lstm": _lstm,
    "scaled_dot_product_attention": _attention,
}
