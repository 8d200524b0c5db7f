"""Numbers that the tape follows: sizes, the elements of tensors, and all that Python computes from them.

Arithmetic on a symbol goes on the tape. Every way from it to a plain value is a guard or a pin. Outside its own
recording, as on another thread, a symbol acts as its number.
"""

import functools
import math
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from tsonnx._capture.containers import nested
from tsonnx._capture.tape import ReadForm, Result

if TYPE_CHECKING:
    from tsonnx._capture.recorder import Recorder

SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)


class Node:
    """What PyTorch's C++ holds for a symbol, and asks for its value."""

    __slots__ = ("recorder", "result", "value")

    def __init__(self, recorder: "Recorder", result: Result, value: Any) -> None:
        self.recorder, self.result, self.value = recorder, result, value

    def read(self, how: str, form: ReadForm = ReadForm.NUMBER) -> Any:
        if not self.recorder.is_listening():
            return self.value
        if type(self.value) is bool:
            return self.recorder.guard(self.result, self.value)
        return self.recorder.pin(self.result, self.value, how, form)

    def guard_int(self, *_: object) -> Any:
        return self.read("an argument that PyTorch takes as a plain number")

    int_ = bool_ = guard_float = guard_bool = guard_int

    def is_int(self) -> bool:
        return type(self.value) is int

    def is_float(self) -> bool:
        return type(self.value) is float

    def is_bool(self) -> bool:
        return type(self.value) is bool

    def is_nested_int(self) -> bool:
        return False

    def maybe_as_int(self) -> None:
        return None


def symbol(node: Node) -> Any:
    result = _TYPES[type(node.value)](node)
    node.recorder.on_symbol(result)
    return result


def plain(value: Any) -> Any:
    return nested(lambda leaf: leaf.node.value if isinstance(leaf, SYMBOLS) else leaf, value)


def _value(number: Any) -> Any:
    return number.node.value if isinstance(number, SYMBOLS) else number


def _is_followed(number: Any) -> bool:
    return isinstance(number, SYMBOLS) and number.node.recorder.is_listening()


def _step(key: str, value: Any, *operands: Any) -> Any:
    """A symbol for TorchScript's operator `key`, whose result is `value`."""
    for operand in operands:
        if _is_followed(operand):
            return symbol(Node(operand.node.recorder, operand.node.recorder.add_operator(key, operands), value))
    return value


def _item(pair: Any, index: int, value: Any) -> Any:
    recorder = pair.node.recorder
    return symbol(Node(recorder, recorder.add_item(pair.node.result, index), value))


def _as_int(number: Any) -> Any:
    value = _value(number)
    return number if type(value) is int else _step(f"aten::Int.{type(value).__name__}", int(value), number)


def as_float(number: Any) -> Any:
    value = _value(number)
    return number if type(value) is float else _step(f"aten::Float.{type(value).__name__}", float(value), number)


def _alike(a: Any, b: Any) -> tuple[str, Any, Any]:
    """The two as ints or as floats, after the name of that overload."""
    if type(_value(a)) is float or type(_value(b)) is float:
        return "float", as_float(a), as_float(b)
    return "int", _as_int(a), _as_int(b)


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    def record(value: Any, a: Any, b: Any) -> Any:
        overload, a, b = _alike(a, b)
        return _step(f"{name}.{overload}", value, a, b)

    return record


def _comparison(name: str) -> Callable[[Any, Any, Any], bool]:
    """It gives a real bool, since PyTorch takes no symbol for a flag."""
    return lambda value, a, b: bool(_arithmetic(name)(value, a, b))


def _division(name: str, part: int) -> Callable[[Any, Any, Any], Any]:
    """Of TorchScript's operators on floats, only divmod rounds as Python does."""

    def record(value: Any, a: Any, b: Any) -> Any:
        overload, a, b = _alike(a, b)
        if overload == "int":
            return _step(f"{name}.int", value, a, b)
        result = _item(_step("aten::divmod.float", value, a, b), part, value)
        return _step("aten::round.float", value, result) if part == 0 else result

    return record


def _bitwise(name: str) -> Callable[[Any, Any, Any], Any]:
    return lambda value, a, b: (
        _step(f"{name}.bool", value, a, b) if type(value) is bool else _arithmetic(name)(value, a, b)
    )


def _power(value: Any, base: Any, exponent: Any) -> Any:
    overload, base, exponent = _alike(base, exponent)
    if overload == "float" or exponent < 0:
        return _step("aten::pow.float", value, as_float(base), as_float(exponent))
    if _is_followed(exponent) or exponent > 8:  # exact up to 2^53
        return _as_int(_step("aten::round.float", float(value), _step("aten::pow.int", float(value), base, exponent)))
    return functools.reduce(operator.mul, [base] * exponent, 1)


_BINARY: dict[str, Callable[[Any, Any, Any], Any]] = {
    **{name: _arithmetic(f"aten::{name}") for name in ("add", "sub", "mul")},
    **{name: _arithmetic(f"aten::__{name}__") for name in ("lshift", "rshift")},
    **{name: _bitwise(f"aten::__{name}__") for name in ("and", "or", "xor")},
    **{name: _comparison(f"aten::{name}") for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "truediv": _arithmetic("aten::div"),
    "floordiv": _division("aten::floordiv", 0),
    "mod": _division("aten::remainder", 1),
    "pow": _power,
}


def _operand(other: Any) -> Any:
    """None for what is no number that a tape can hold."""
    if isinstance(other, SYMBOLS):
        return other
    numpy = sys.modules.get("numpy")
    if isinstance(other, int) or (numpy and isinstance(other, numpy.integer)):
        number = other if type(other) is bool else operator.index(other)
        return number if -(2**63) <= number < 2**63 else None
    return float(other) if isinstance(other, float) else None


def _binary(name: str, reflected: bool) -> Callable[[Any, Any], Any]:
    compute, record = getattr(operator, f"__{name}__"), _BINARY[name]

    def method(self: Any, other: Any) -> Any:
        number = _operand(other)
        if number is None:
            if not isinstance(other, (int, complex)) and type(other).__module__ not in (
                "numpy",
                "fractions",
                "decimal",
            ):
                return NotImplemented
            read = self.node.read(f"a {type(other).__name__}")
            return compute(other, read) if reflected else compute(read, other)
        a, b = (number, self) if reflected else (self, number)
        value = compute(_value(a), _value(b))
        return record(value, a, b) if _is_followed(a) or _is_followed(b) else value

    return method


def extreme(name: str, a: Any, b: Any) -> Any:
    """The "min" or "max" of two numbers, which is a float if either is."""
    overload, a, b = _alike(a, b)
    return _step(f"prim::{name}.{overload}", sorted((_value(a), _value(b)))[0 if name == "min" else 1], a, b)


def logarithm(number: Any) -> Any:
    return _step("aten::log.float", math.log(_value(number)), as_float(number))


class Symbol:
    node: Node
    __array_priority__ = 1  # so that NumPy's scalars leave their arithmetic to this class

    def __bool__(self) -> bool:
        return bool(self.node.read("bool()") if self.node.is_bool() else operator.ne(self, 0))

    def __int__(self) -> int:
        return int(_value(self) if not _is_followed(self) else _as_int(self).node.read("int()"))

    def __float__(self) -> float:
        return float(self.node.read("float()"))

    def __complex__(self) -> complex:
        return complex(self.node.read("complex()"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return sys.modules["numpy"].array(self.node.read("NumPy"), dtype)

    def __hash__(self) -> int:
        if self.node.recorder.is_listening() and sys._getframe(1).f_globals.get("__package__") == "einops":
            raise TypeError("unhashable")  # einops then goes around its caches
        return hash(self.node.read("hash()", ReadForm.KEY))

    def __repr__(self) -> str:
        return repr(self.node.read("str()", ReadForm.TEXT))

    def __format__(self, specification: str) -> str:
        return format(self.node.read("format()", ReadForm.TEXT), specification)

    def __reduce_ex__(self, protocol: object) -> Any:
        return type(self.node.value), (self.node.read("pickle", ReadForm.TEXT),)

    def bit_length(self) -> int:
        return int(self).bit_length()

    @property
    def real(self) -> Any:
        return self

    def __deepcopy__(self, memo: object = None) -> Any:
        return self

    __copy__ = __pos__ = conjugate = __deepcopy__

    def __neg__(self) -> Any:
        return self * -1  # type: ignore[operator]

    def __invert__(self) -> Any:
        return -1 - self  # type: ignore[operator]

    def __abs__(self) -> Any:
        number = self if self.node.is_float() else _as_int(self)
        return _step(f"prim::abs.{number.__class__.__name__}", abs(self.node.value), number)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __trunc__(self) -> Any:
        return _as_int(self)

    def __floor__(self) -> Any:
        return _step("aten::floor.float", math.floor(self.node.value), self) if self.node.is_float() else _as_int(self)

    def __ceil__(self) -> Any:
        return _step("aten::ceil.float", math.ceil(self.node.value), self) if self.node.is_float() else _as_int(self)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            return round(self.node.read("round()"), digits)
        return _as_int(
            _step("aten::round.float", float(round(self.node.value)), self) if self.node.is_float() else self
        )

    def is_integer(self) -> bool:
        return bool(self % 1 == 0)  # type: ignore[operator]

    # For torch.sym_float and its kin.
    __sym_float__ = as_float
    __sym_min__ = lambda self, other: extreme("min", self, other)  # noqa: E731
    __sym_max__ = lambda self, other: extreme("max", self, other)  # noqa: E731
    __sym_not__ = lambda self: not self  # noqa: E731


for _name in _BINARY:
    setattr(Symbol, f"__{_name}__", _binary(_name, reflected=False))
    setattr(Symbol, f"__r{_name}__", _binary(_name, reflected=True))


def _index(self: Any) -> int:
    return int(self.node.read("range() or an index", ReadForm.INDEX))


# Each passes for its Python type with isinstance, and for a symbol of PyTorch's in C++.
_TYPES: dict[type, Any] = {
    int: type("int", (Symbol, torch.SymInt), {"__class__": int, "__index__": _index}),
    float: type("float", (Symbol, torch.SymFloat), {"__class__": float}),
    bool: type("bool", (Symbol, torch.SymBool), {"__class__": bool, "__index__": _index}),
}
