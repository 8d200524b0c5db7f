"""What a recording is made of. lib/tape/tape.h has the same in C++, and the enums here follow its order."""

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tsonnx._native import Mode

Site = tuple[str, int, str]  # a file, a line and a module's path


class Result(int):
    """As an operand: the result of the step at this position."""

    __slots__ = ()


class Kind(enum.IntEnum):
    INPUT = 0
    OPERATOR = 1
    SCRIPT = 2
    ITEM = 3
    GUARD = 4  # the code branched on a bool
    PIN = 5  # the code read any other value
    RETURN = 6
    RAISE = 7


class ReadForm(enum.IntEnum):
    """What the code made of a value that it read."""

    NUMBER = 0
    INDEX = 1  # a number too, for range() or a subscript
    TEXT = 2  # or any other value that a recording cannot make up, such as an address
    KEY = 3
    COUNT = 4  # of the pieces that an operator is about to give
    LENGTH = 5  # of the list that is the operand
    PREMISE = 6  # a value that the model is built for, and that the file checks
    OTHER = 7


class Read(NamedTuple):
    answer: Any
    how: str = ""
    form: ReadForm = ReadForm.OTHER
    can_be_told: bool = False  # a recording can give the code another answer than the true one
    landmarks: Sequence[float] = ()  # numbers that the code may compare it with


class Script(NamedTuple):
    function: Any
    mode: Mode
    module: Any = None  # for a function that is no method, but takes this script module before the step's operands


class Step(NamedTuple):
    kind: Kind
    operands: Sequence[Any]
    site: Site
    detail: Any = None  # a native Operator, a Script or a Read
    pieces: int | None = None  # the length of the list that the operator gave


class Ending(enum.IntEnum):
    RETURNED = 0
    RAISED = 1  # the model's own code did, as it does for any input that gives its reads these answers
    FAILED = 2  # an operator did, which says nothing about other inputs


@dataclasses.dataclass
class Recording:
    steps: list[Step]
    ending: Ending = Ending.RETURNED
    error: str = ""
    exception: Exception | None = None
    output_names: list[str] = dataclasses.field(default_factory=list)
    outputs: list[torch.Tensor] = dataclasses.field(default_factory=list)
    was_told: bool = False  # something other than the truth
    draws: list[tuple[bytes, Site]] = dataclasses.field(default_factory=list)  # the generator's state before each
    sources_read: int = 0  # those that reach a guard or a pin
    sources_returned: int = 0
