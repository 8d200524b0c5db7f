"""Traces an nn.Module or a function."""

import contextlib
import dataclasses
import random
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.jit._trace import TracerWarning

from tsonnx import _callers, _native
from tsonnx._call import Call
from tsonnx._diagnostics import Diagnostic, ExportError, refusal
from tsonnx._functions import SymbolicFunctions
from tsonnx._interception import Interceptor, checks_taking_tensors
from tsonnx._marker import untraced
from tsonnx._modules import Modules, rebound
from tsonnx._nested import Leaf, named_leaves
from tsonnx._plain_sizes import PlainSizes

_LOCK = threading.RLock()  # PyTorch keeps the switches below, and Python its warning filters, for the whole process
_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


@dataclasses.dataclass
class Trace:
    tracer: _native.Tracer
    functions: SymbolicFunctions
    output_names: list[str]
    outputs: list[torch.Tensor]
    rebound: dict[str, bool]  # the attributes that the call changed, and whether they now hold the inputs' data
    first_size_read: tuple[str, int] | None  # the file and line, outside installed packages


class EagerModel:
    """A callable with its example arguments. Whatever is done here leaves its modules as they were."""

    def __init__(self, function: Callable[..., Any], call: Call, *, allow_baked: bool) -> None:
        self._function, self._call, self._modules = function, call, Modules(function)
        self._allow_baked = allow_baked
        self.warnings: list[Diagnostic] = []
        self.inputs = call.named_leaves()
        self._numbers = {i for i, (_, leaf) in enumerate(self.inputs) if not isinstance(leaf, torch.Tensor)}
        self._traces: list[Trace] = []  # they hold Python objects, so the library must never be their last owner

    def run(self, leaves: Sequence[Leaf]) -> list[torch.Tensor]:
        with _LOCK, self._modules.borrowed(), torch.no_grad():
            return [tensor for _, tensor in self._outputs(leaves)]

    def trace(self) -> Trace:
        """Numbers go in as 0-d tensors. Those that Python itself uses go in again as they are, and are constants."""
        with _LOCK, _exporting(self._modules), torch.no_grad():
            while True:
                try:
                    with _same_random_numbers():
                        trace = self._trace_stateless()
                    constants = self._numbers.intersection(trace.tracer.numbers_used_by_python())
                    if not constants:
                        self._check_numbers(trace)
                except Exception as error:
                    if self._numbers:
                        self._numbers = set()
                        continue
                    if isinstance(error, ExportError):
                        raise
                    raise _failure(error) from error
                if not constants:
                    self._traces.append(trace)
                    return trace
                self._numbers -= constants

    def retrace(self, leaves: Sequence[Leaf]) -> tuple[_native.Tracer, list[torch.Tensor]]:
        """Traces on other inputs. It takes back the random numbers that it draws, so the next run draws the same."""
        with _LOCK, _exporting(self._modules), torch.no_grad(), self._modules.borrowed(), _same_random_numbers():
            trace = self._trace_once(leaves)
        self._traces.append(dataclasses.replace(trace, outputs=[]))
        return trace.tracer, trace.outputs

    def _outputs(self, leaves: Sequence[Leaf]) -> list[tuple[str, torch.Tensor]]:
        outputs = named_leaves(self._call.apply(self._function, leaves), "output")
        return [
            (name, leaf if isinstance(leaf, torch.Tensor) else torch.tensor(leaf, dtype=_NUMBER_DTYPES[type(leaf)]))
            for name, leaf in outputs
        ]

    def _trace_stateless(self) -> Trace:
        """If a call changes attributes, a second call shows whether they are state, scratch space or a cache."""
        examples = [leaf for _, leaf in self.inputs]
        with self._modules.borrowed():
            with _same_random_numbers():
                first = self._trace_once(examples)
            if not first.rebound:
                return first
            second = self._trace_once(examples)
        read_first, read_second = set(first.tracer.attributes_read()), set(second.tracer.attributes_read())
        state = [n for n, holds_data in first.rebound.items() if n in read_first or (holds_data and n in read_second)]
        if not state and not _equal(first.outputs, second.outputs):
            state = list(first.rebound)
        if state:
            raise refusal(
                f"one call sets {', '.join(map(repr, state))} and the next reads it, but an ONNX file keeps no state",
                "take the state as an argument, and return its new value",
            )
        return first

    def _check_numbers(self, trace: Trace) -> None:
        """Code can tell a traced number from a real one, unseen. A call with real ones shows whether that matters."""
        if not (trace.first_size_read or self._numbers):
            return
        expected = self._with_plain_numbers()
        if expected is None or _roughly_equal(trace.outputs, expected):
            return
        if not _roughly_equal(self._with_plain_numbers() or [], expected):  # the model is random
            return
        file, line = trace.first_size_read or ("", 0)
        error = refusal(
            "the model gives other results when its sizes are tensors, as they are while it is traced",
            "look for a test such as isinstance(n, int) on a size that is read here or later; "
            "to export what was traced, set allow_baked",
            file=file,
            line=line,
        )
        if self._numbers or not self._allow_baked:
            raise error
        self.warnings = [dataclasses.replace(error.diagnostics[0], severity="warning")]

    def _with_plain_numbers(self) -> list[torch.Tensor] | None:
        """A tracer runs, so that the code sees no other difference, and so that its writes are taken back."""
        tracer = _native.Tracer()
        try:
            leaves = [tracer.add_input(leaf) if isinstance(leaf, torch.Tensor) else leaf for _, leaf in self.inputs]
            for attribute in self._modules.attributes():
                tracer.add_attribute(*attribute)
            tracer.start(lambda _: None, lambda _: None)
            with _same_random_numbers(), PlainSizes():
                outputs = self.run(leaves)
            return _snapshot(outputs)
        except Exception:  # the code is written for tracing alone
            return None
        finally:
            tracer.stop()

    def _trace_once(self, examples: Sequence[Leaf]) -> Trace:
        before, tracer = self._modules.state(), _native.Tracer()
        interceptor, functions = Interceptor(tracer), SymbolicFunctions()
        try:
            leaves: list[Leaf] = []
            for position, leaf in enumerate(examples):
                stand_in = tracer.add_input(leaf)
                leaves.append(stand_in if isinstance(leaf, torch.Tensor) or position in self._numbers else leaf)
            for attribute in self._modules.attributes():
                tracer.add_attribute(*attribute)
            tracer.start(interceptor.on_item, interceptor.on_number_alias)
            with functions.recording(), interceptor.watching():
                outputs = self._outputs(leaves)
            if not outputs:
                raise refusal("the model returns no tensor or number")
            changed = {
                name: isinstance(value, torch.Tensor) and tracer.depends_on_input_data(value)
                for name, value in rebound(before, self._modules.state()).items()
            }
            tensors = [tensor for _, tensor in outputs]
            results = _snapshot(tensors)
            tracer.finish(tensors)
        finally:
            tracer.stop()
        return Trace(tracer, functions, [name for name, _ in outputs], results, changed, interceptor.first_size_read)


@contextlib.contextmanager
def _exporting(modules: Modules) -> Iterator[None]:
    from torch.onnx._internal.torchscript_exporter._globals import GLOBALS  # what is_in_onnx_export() reads

    jit: Any = torch.jit._trace
    before = GLOBALS.in_onnx_export, jit._trace_module_map, torch.backends.mha.get_fastpath_enabled()
    GLOBALS.in_onnx_export, jit._trace_module_map = True, modules
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with checks_taking_tensors(), warnings.catch_warnings(action="ignore", category=TracerWarning):
            yield
    finally:
        GLOBALS.in_onnx_export, jit._trace_module_map, fast_path = before
        torch.backends.mha.set_fastpath_enabled(fast_path)


@contextlib.contextmanager
def _same_random_numbers() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]), contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy.random"):
            restore.callback(numpy.set_state, numpy.get_state(legacy=False))
        yield


def _snapshot(outputs: list[torch.Tensor]) -> list[torch.Tensor]:
    """An output may be a buffer, whose writes the tracer is about to take back."""
    with untraced():
        return [output.clone() for output in outputs]


def _equal(first: list[torch.Tensor], second: list[torch.Tensor], **tolerance: Any) -> bool:
    try:
        torch.testing.assert_close(first, second, equal_nan=True, **tolerance)
    except AssertionError:
        return False
    return True


def _roughly_equal(actual: list[torch.Tensor], expected: list[torch.Tensor]) -> bool:
    """A kernel may round a 0-d tensor where it would not round a number."""
    return len(actual) == len(expected) and all(
        _equal([a], [e], rtol=1e-2, atol=1e-2 * _scale(e), check_dtype=False)
        for a, e in zip(actual, expected, strict=True)
    )


def _scale(tensor: torch.Tensor) -> float:
    is_float = tensor.is_floating_point() and tensor.numel() > 0
    return float(tensor.double().nan_to_num(0, 0, 0).abs().max().clamp(1e-3, 1)) if is_float else 1


def _failure(error: Exception) -> ExportError:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not _callers.is_framework(f.filename)]
    summary = str(error).strip().partition("\n")[0]
    reason = f"the model fails on the example inputs while it is traced: {type(error).__name__}: {summary}"
    return refusal(reason, file=frames[-1].filename, line=frames[-1].lineno or 0) if frames else refusal(reason)
