"""A number is a 0-d tensor while it is traced. These make arithmetic on it give what it gives in Python."""

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx._marker import Marker

Operation = Callable[..., Any]


def _reflected(operation: Operation) -> Operation:
    return lambda right, left: operation(left, right)


_OPERATIONS: dict[Any, Operation] = {
    Tensor.add: operator.add,
    Tensor.sub: operator.sub,
    Tensor.__rsub__: _reflected(operator.sub),
    Tensor.mul: operator.mul,
    Tensor.div: operator.truediv,
    Tensor.__rdiv__: _reflected(operator.truediv),
    Tensor.__floordiv__: operator.floordiv,
    Tensor.__rfloordiv__: _reflected(operator.floordiv),
    Tensor.remainder: operator.mod,
    Tensor.__rmod__: _reflected(operator.mod),
    Tensor.__pow__: operator.pow,
    Tensor.__rpow__: _reflected(operator.pow),
    Tensor.neg: operator.neg,
    Tensor.abs: operator.abs,
    Tensor.lt: operator.lt,
    Tensor.le: operator.le,
    Tensor.gt: operator.gt,
    Tensor.ge: operator.ge,
    Tensor.__eq__: operator.eq,
    Tensor.ne: operator.ne,
}
_COUNTING = (Tensor.add, Tensor.sub, Tensor.__rsub__, Tensor.neg, Tensor.__pow__, Tensor.__rpow__)
_AUGMENTED: dict[Any, Operation] = {
    Tensor.add_: operator.add,
    Tensor.sub_: operator.sub,
    Tensor.mul_: operator.mul,
    Tensor.div_: operator.truediv,
    Tensor.__idiv__: operator.truediv,
    Tensor.floor_divide_: operator.floordiv,
    Tensor.__ifloordiv__: operator.floordiv,
    Tensor.remainder_: operator.mod,
    Tensor.__imod__: operator.mod,
    Tensor.pow_: operator.pow,
    Tensor.__ipow__: operator.pow,
    Tensor.__ilshift__: operator.lshift,
    Tensor.__irshift__: operator.rshift,
    Tensor.__iand__: operator.and_,
    Tensor.__ior__: operator.or_,
    Tensor.__ixor__: operator.xor,
}

# These take plain numbers too, and give a real tensor.
_FUNCTIONS = (
    *(torch.add, torch.sub, torch.subtract, torch.rsub, torch.mul, torch.multiply),
    *(torch.div, torch.divide, torch.true_divide, torch.floor_divide, torch.remainder),
)


class Numbers:
    def __init__(self, marker: Marker, mode: torch.overrides.TorchFunctionMode) -> None:
        self._marker, self._mode = marker, mode

    def handlers(self) -> dict[Any, Callable[..., Any]]:
        return {
            **dict.fromkeys(_OPERATIONS, self._compute),
            **dict.fromkeys(_FUNCTIONS, self._compute_tensor),
            **{func: functools.partial(self._rebind, operation) for func, operation in _AUGMENTED.items()},
        }

    def _rebind(self, operation: Operation, func: Any, target: Tensor, *args: Any, **kwargs: Any) -> Any:
        """`n += 1` rebinds a Python number, so it must not write to the tensor that stands for one."""
        if len(args) != 1 or kwargs or not self._marker.is_number(target):
            return func(target, *args, **kwargs)
        with self._mode:
            return operation(target, args[0])

    def _compute(self, func: Any, *operands: Any, **kwargs: Any) -> Any:
        if kwargs or len(operands) > 2 or not self._are_numbers(operands):
            return func(*operands, **kwargs)
        result = self._record(func, *operands)
        # PyTorch has computed in float32, where int(90 * 0.7) is 63. In Python and in the file it is 62.
        with contextlib.suppress(ArithmeticError):
            self._marker.correct(result, _OPERATIONS[func](*map(self._marker.value_of, operands)))
        return result

    def _compute_tensor(self, func: Any, *operands: Any, **kwargs: Any) -> Any:
        result = func(*operands, **kwargs)
        if not self._marker.is_number(result):
            return result
        if not result.is_floating_point():
            return result.clone()

        def rounded(value: Any) -> Any:
            return value.to(result.dtype, copy=True) if isinstance(value, Tensor) else value

        return func(*map(rounded, operands), **{name: rounded(value) for name, value in kwargs.items()})

    def _are_numbers(self, operands: tuple[Any, ...]) -> bool:
        return all(isinstance(operand, (int, float)) or self._marker.is_number(operand) for operand in operands)

    def _record(self, func: Any, *operands: Any) -> Any:
        if func in _COUNTING:
            operands = tuple(map(_as_count, operands))
        if func is Tensor.__rdiv__:  # which takes a reciprocal, and so rounds twice
            return torch.div(*reversed(operands))
        if func is Tensor.__pow__:
            return func(self._base_for(*operands), operands[1])
        if func is Tensor.__rpow__:
            return func(operands[0], self._base_for(*reversed(operands)))
        return func(*operands)

    def _base_for(self, base: Any, exponent: Any) -> Any:
        """A power of integers is a float if the exponent is negative, and so a branch."""
        if not all(isinstance(self._marker.value_of(number), int) for number in (base, exponent)):
            return base
        if self._marker.value_of(exponent) < 0:
            return base * 1.0
        if isinstance(base, Tensor) or abs(base) != 1:
            self._marker.mark("bool", exponent < 0)
        return base


def _as_count(number: Any) -> Any:
    """In Python, True + True is 2."""
    return number * 1 if isinstance(number, bool) or getattr(number, "dtype", None) == torch.bool else number
