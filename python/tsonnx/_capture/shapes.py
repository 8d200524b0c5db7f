"""Guards for what Python sees of a result without asking: how many pieces it has, and how many axes."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from tsonnx._capture.containers import find
from tsonnx._capture.recorder import Recorder
from tsonnx._capture.symbols import SYMBOLS, extreme, plain
from tsonnx._capture.tape import ReadForm, Result

_CHUNKS = ("aten::chunk.", "aten::unsafe_chunk.")
_SPLITS = ("aten::split.Tensor", "aten::unsafe_split.Tensor", "aten::split_copy.Tensor")
_UNBINDS = ("aten::unbind.int", "aten::unbind_copy.int")


def _is(recorder: Recorder, number: Any, value: int, form: ReadForm = ReadForm.OTHER) -> bool:
    """A guard that real sizes must answer, since the tensors show it."""
    if not isinstance(number, SYMBOLS):
        return bool(number == value)
    step = recorder.add_operator("aten::eq.int", (number, value))
    return recorder.guard(step, plain(number) == value, can_be_told=False, form=form)


def branch_on_sizes_0_and_1(recorder: Recorder, inputs: Sequence[Any]) -> None:
    """Gives the sizes 0 and 1 of each axis paths of their own."""
    for tensor in inputs:
        for size in recorder.sizes(tensor) if isinstance(tensor, Tensor) else ():
            _ = _is(recorder, size, 0) or _is(recorder, size, 1)


def _pieces_of(size: Any, length: Any) -> Any:
    length = extreme("max", length, 1)
    return (size + length - 1) // length


def count_pieces(recorder: Recorder, key: str, operands: list[Any]) -> bool:
    """Reads their number as an expression in the sizes, if the operator has one. Says whether it has."""
    if key not in _CHUNKS + _SPLITS + _UNBINDS:
        return False
    tensor, *_, axis = operands
    if type(axis) is not int or not -tensor.dim() <= axis < tensor.dim():
        return False
    size = recorder.size(tensor, axis)
    if key not in _CHUNKS:
        count = size if key in _UNBINDS else extreme("max", _pieces_of(size, operands[1]), 1)
        if isinstance(count, SYMBOLS):
            recorder.pin(count.node.result, plain(count), "the number of pieces", ReadForm.COUNT)
        return True
    if type(chunks := operands[1]) is not int:
        return False
    # A short axis gives fewer chunks, though an empty one gives them all. Each number of them is a branch.
    missing = chunks > 0 and (chunks - _pieces_of(size, _pieces_of(size, chunks))) * extreme("min", size, 1)
    return any(_is(recorder, missing, fewer, ReadForm.COUNT) for fewer in range(chunks))


def squeezed_sizes(recorder: Recorder, name: str, operands: list[Any]) -> list[Any]:
    """The symbols that decide which axes the operator drops."""
    if name not in ("squeeze", "squeeze_", "squeeze_copy") or operands[0].dim() == 0:
        return []
    tensor, *given = operands
    axes = [int(axis) for axis in find(int, given)] if given else range(recorder.rank(tensor))
    in_range = [axis for axis in axes if -tensor.dim() <= axis < tensor.dim()]
    return [size for axis in in_range if isinstance(size := recorder.size(tensor, axis), SYMBOLS)]


def doubt_squeeze(recorder: Recorder, step: Result, sizes: list[Any]) -> None:
    recorder.doubt_rank(step, lambda: [_is(recorder, size, 1) for size in sizes])


def doubt_any_rank(recorder: Recorder, tensor: Tensor) -> None:
    if (entry := recorder.tensors.results.get(tensor)) is None:
        return
    step, rank = entry[0], tensor.dim()
    recorder.doubt_rank(
        step, lambda: recorder.pin(recorder.add_operator("aten::dim", (step,)), rank, "dim()", ReadForm.OTHER)
    )
