"""Records what eager code does with TorchScript: each call is one step, and so is each use of a module's attribute."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tsonnx import _native, _torch
from tsonnx._call import signature_of
from tsonnx._capture import shapes
from tsonnx._capture.containers import find, nested
from tsonnx._capture.operators import Protecting, apart, run_step
from tsonnx._capture.recorder import VARIES, Recorder, current
from tsonnx._capture.snapshot import Snapshot
from tsonnx._capture.symbols import as_float, plain
from tsonnx._capture.tape import Kind, Result, Script
from tsonnx._diagnostics import Diagnostic, NotAFunction


class Scripts:
    def __init__(self, snapshot: Snapshot, mode: _native.Mode) -> None:
        self._snapshot, self._mode = snapshot, mode
        self._accessor = functools.cache(_torch.compile_accessor)  # recordings are compared by what they call

    def calling(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def as_one_step(function: Any, /, *args: Any, **kwargs: Any) -> Any:
            if (recorder := current.recorder) is None:
                return call(function, *args, **kwargs)
            if hasattr(function, "owner"):
                self._protect(recorder, function.owner)
            return _call(recorder, Script(function, self._mode), functools.partial(call, function), args, kwargs)

        return as_one_step

    def accessing(self, access: Callable[..., Any], *, writes: bool) -> Callable[..., Any]:
        def as_one_step(module: Any, name: str, *value: Any) -> Any:
            recorder = current.recorder
            if recorder is None or (name == "training" and not writes) or _torch.attribute_type(module, name) is None:
                return access(module, name, *value)
            native = _torch.native_module(module)
            # Until TorchScript has been used, an attribute is what it was before the call.
            if not writes and not recorder.has_used_script:
                found = access(module, name)
                check = _check_for_change(recorder, native, name, found)
                recorder.final_checks.setdefault((native, name), check)
                return found
            self._protect(recorder, native)
            script = Script(self._accessor(module, name, writes), self._mode, native)
            return _call(recorder, script, functools.partial(access, module, name), value, {})

        return as_one_step

    def _protect(self, recorder: Recorder, module: Any) -> None:
        with _torch.without_function_modes():
            for tensor in self._snapshot.protect_script(module):
                recorder.tensors.memory_of(tensor, is_outside=True)


def _check_for_change(recorder: Recorder, module: Any, name: str, found: Any) -> Callable[[], None]:
    """For an attribute that is read without a step, where the library cannot see that it is state."""
    before, (file, line, path) = nested(lambda leaf: leaf, found), recorder.site()  # `found` may be written to

    def comparable(value: Any) -> Any:
        return nested(lambda leaf: id(leaf) if isinstance(leaf, Tensor) else repr(leaf), value)

    def check() -> None:
        if recorder.has_used_script and comparable(module.getattr(name)) != comparable(before):
            reason = (
                f"the model reads `{name}` and leaves it changed for the next call, but an ONNX file keeps no state"
            )
            hint = "pass it in as an argument, and return its new value"
            raise NotAFunction([Diagnostic(reason, hint, file=file, line=line, module_path=path)])

    is_plain = isinstance(found, (Tensor, int, float, str, list, tuple, dict, type(None)))
    return check if is_plain else lambda: None


def _call(recorder: Recorder, script: Script, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """TorchScript keeps its own control flow. It may write to any argument, and give any rank."""
    if script.module is None:
        bound = signature_of(script.function).bind(*args, **kwargs)
        bound.apply_defaults()
        args = bound.args
    types = [str(parameter.type) for parameter in script.function.schema.arguments][-len(args) :]
    operands = [_as_parameter(value, type) for value, type in zip(args, types, strict=False)]
    with _torch.without_dispatch_modes(), _torch.without_function_modes():
        tensors = find(Tensor, operands)
        recorder.has_used_script = True
        step = recorder.add(Kind.SCRIPT, operands, script, sources=VARIES)

        def protect(tensor: Tensor) -> None:
            memory = recorder.tensors.memory_of(tensor, is_outside=False)
            memory.sources |= recorder.sources_of(step)
            if memory.is_outside:
                recorder.protect(tensor)

        with Protecting(protect), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            result = run_step(recorder, step, run, plain(operands), {}, [])
        result = recorder.bind(apart(result, tensors), step)
        for tensor in find(Tensor, result):
            shapes.doubt_any_rank(recorder, tensor)
        if "Optional" in str(script.function.schema.returns[0].type):
            _guard_nones(recorder, result, step)
        return result


def _as_parameter(value: Any, type: str) -> Any:
    """Python's call of TorchScript converts numbers and tensors of one element."""
    if type in ("int", "float", "Optional[int]", "Optional[float]") and value is not None:
        value = value.item() if isinstance(value, Tensor) else value
        return as_float(value) if "float" in type else value
    return value


def _guard_nones(recorder: Recorder, result: Any, step: Result) -> None:
    if isinstance(result, tuple):
        for index, item in enumerate(result):
            _guard_nones(recorder, item, recorder.add_item(step, index))
    else:
        recorder.guard(recorder.add_operator("aten::__is__", (step, None)), result is None, can_be_told=False)
