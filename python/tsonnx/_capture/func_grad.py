"""Follows torch.func.grad and grad_and_value, by taking the same gradient with autograd."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._capture.functions import require_autograd
from tsonnx._capture.recorder import current


def _variable(tensor: Tensor) -> Tensor:
    """A node of its own in autograd's graph, so that no other use of the tensor counts."""
    return tensor.clone() if tensor.requires_grad else tensor.detach().requires_grad_()


def _gradient_and_value(function: Any, positions: Any, has_aux: bool, args: Any, kwargs: Any) -> tuple[Any, Any]:
    is_differentiable = torch.is_grad_enabled()
    args, chosen = list(args), positions if isinstance(positions, tuple) else (positions,)
    with torch.enable_grad():
        for i in chosen:
            args[i] = _torch.pytree.tree_map(_variable, args[i])
        variables, structure = _torch.pytree.tree_flatten(tuple(args[i] for i in chosen))
        result = function(*args, **kwargs)
        value = result[0] if has_aux else result
        if value.requires_grad:
            found = torch.autograd.grad(value, variables, create_graph=is_differentiable, materialize_grads=True)
        else:
            found = tuple(map(torch.zeros_like, variables))
    gradients = _torch.pytree.tree_unflatten(found, structure)
    if not is_differentiable:
        result = _torch.pytree.tree_map_only(Tensor, Tensor.detach, result)
    return gradients if isinstance(positions, tuple) else gradients[0], result


def following(original: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps what every function that grad or grad_and_value has made calls."""

    def transform(*args: Any, **kwargs: Any) -> Any:
        if current.recorder is None:
            return original(*args, **kwargs)
        require_autograd(current.recorder)
        return _gradient_and_value(*args, **kwargs)

    return transform
