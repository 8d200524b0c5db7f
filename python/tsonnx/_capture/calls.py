"""One recorded call of a model."""

import dis
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._capture import sites
from tsonnx._capture.functions import Functions
from tsonnx._capture.operators import Operators
from tsonnx._capture.recorder import CONTENTS, VARIES, CannotBeTold, Recorder
from tsonnx._capture.symbols import Node, plain, symbol
from tsonnx._capture.tape import Ending, Kind, Recording
from tsonnx._diagnostics import ExportError, refusal
from tsonnx._nested import Leaf

_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}

# What fails in one of these fails whatever the tensors hold.
_PLAIN_PYTHON = frozenset({"RAISE_VARARGS", "RERAISE", "UNPACK_SEQUENCE", "UNPACK_EX"})


class Exited(Exception):
    """The model has called sys.exit()."""


def as_tensor(leaf: Leaf) -> Tensor:
    return leaf if isinstance(leaf, Tensor) else torch.tensor(leaf, dtype=_NUMBER_DTYPES[type(leaf)])


def add_inputs(recorder: Recorder, leaves: Sequence[Leaf], number_sources: Mapping[int, int]) -> list[Leaf]:
    """The numbers that are not in `number_sources` stay constants."""
    stand_ins = []
    for position, leaf in enumerate(leaves):
        if isinstance(leaf, Tensor):
            with _torch.without_function_modes():
                recorder.bind(leaf, recorder.add(Kind.INPUT, (), sources=VARIES | CONTENTS))
        else:
            step = recorder.add(Kind.INPUT, (), sources=VARIES | CONTENTS | number_sources.get(position, 0))
            leaf = symbol(Node(recorder, step, leaf)) if position in number_sources else leaf
        stand_ins.append(leaf)
    return stand_ins


def record(recorder: Recorder, call: Callable[[], list[tuple[str, Leaf]]]) -> Recording:
    """`call` gives the model's named outputs. The recorder must be listening."""
    functions = Functions(recorder)
    recording = Recording(recorder.steps, draws=recorder.draws)
    try:
        # Below autograd, composite operators such as linear and lstm arrive whole.
        with _torch.below_autograd(), functions, Operators(recorder, functions):
            outputs = call()
    except ExportError:
        raise
    except Exception as error:
        is_certain = not recorder.has_failed and not isinstance(error, CannotBeTold) and _is_plain_python(error)
        is_certain |= not recorder.failed_steps and _misuses_none(error)
        recording.ending, recording.exception = Ending.RAISED if is_certain else Ending.FAILED, error
        recording.error = summary(error)
        traceback.clear_frames(error.__traceback__)
        recorder.add(Kind.RAISE, recorder.failed_steps[-1:])
        return recording
    while recorder.final_checks:
        recorder.final_checks.popitem()[1]()
    for step in recorder.failed_steps:
        recorder.erase(step)
    leaves = [leaf for _, leaf in outputs]
    recorder.add(Kind.RETURN, leaves, site=recorder.steps[-1].site if recorder.steps else None)
    recording.was_told = recorder.was_told
    recording.output_names = [name for name, _ in outputs]
    recording.outputs = [as_tensor(plain(leaf)) for leaf in leaves]
    recording.sources_read, recording.sources_returned = recorder.sources_read, recorder.sources_of(leaves)
    return recording


def _is_plain_python(error: Exception) -> bool:
    if isinstance(error, Exited):
        return True
    innermost = error.__traceback__
    while innermost is not None and innermost.tb_next is not None:
        innermost = innermost.tb_next
    if innermost is None or sites.is_ours(innermost.tb_frame.f_code.co_filename):
        return False
    return dis.opname[innermost.tb_frame.f_code.co_code[innermost.tb_lasti]] in _PLAIN_PYTHON


def _misuses_none(error: Exception) -> bool:
    return isinstance(error, (TypeError, AttributeError)) and "NoneType" in str(error)


def summary(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


def failure(error: BaseException, reason: str) -> ExportError:
    """Blames the innermost line of the model's own code."""
    frames: list[Any] = [f for f in traceback.extract_tb(error.__traceback__) if not sites.is_framework(f.filename)]
    reason = f"{reason}: {summary(error)}"
    result = refusal(reason, file=frames[-1].filename, line=frames[-1].lineno or 0) if frames else refusal(reason)
    result.__cause__ = error
    return result
