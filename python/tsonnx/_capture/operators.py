"""Records operators, through a dispatch mode."""

import contextlib
import ctypes
from builtins import len  # the real one, which is faster than its patch
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from tsonnx import _torch
from tsonnx._capture import shapes
from tsonnx._capture.containers import find, nested
from tsonnx._capture.memory import is_wrapper
from tsonnx._capture.recorder import CONTENTS, VARIES, Recorder, Uses, current
from tsonnx._capture.symbols import Node, plain, symbol
from tsonnx._capture.tape import Kind, Result

aten: Any = torch.ops.aten

_CONJUGATE, _NEGATIVE = _torch.DispatchKey.Conjugate, _torch.DispatchKey.Negative


class Schema:
    """What the recorder needs to know of an operator."""

    def __init__(self, op: Any) -> None:
        schema = _torch.schema_of(op)
        self.key = f"{schema.name}.{schema.overload_name}"
        self.name = schema.name.partition("::")[2]
        self.names = [p.name for p in schema.arguments]
        self.defaults = [p.default_value for p in schema.arguments]
        self.written = [i for i, p in enumerate(schema.arguments) if p.is_write]
        self.statistics = [i for i, p in enumerate(schema.arguments) if p.name.startswith("running_")]
        self.training = next(
            (i for i, p in enumerate(schema.arguments) if p.name in ("training", "use_input_stats")), None
        )
        self.may_draw = torch.Tag.nondeterministic_seeded in op.tags or op.namespace not in (
            "aten",
            "prims",
            "quantized",
        )

    def operands(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        if not kwargs:
            return [*args, *self.defaults[len(args) :]]
        return [*args, *map(kwargs.get, self.names[len(args) :], self.defaults[len(args) :])]

    def targets(self, operands: Sequence[Any]) -> list[Tensor]:
        """The norms update their statistics without saying so."""
        trains = self.statistics and (self.training is None or operands[self.training])
        positions = self.written + self.statistics if trains else self.written
        return find(Tensor, [operands[i] for i in positions]) if positions else []


def schema_of(op: Any) -> Schema:
    """Kept on the operator, so that it goes when a library takes that away."""
    schema: Schema = vars(op).get("_tsonnx_schema") or vars(op).setdefault("_tsonnx_schema", Schema(op))
    return schema


def _raise_before_crash(op: Any, args: Sequence[Any]) -> None:
    """The export tries sizes of its own, at which a kernel must not end the process."""
    if op is aten._pdist_backward.default and args[1].size(0) == 0:
        raise RuntimeError("PyTorch cannot take the gradient of pdist without points")


class Mode(_torch.DispatchMode):  # type: ignore[no-untyped-call]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first call imports all of Dynamo


class Protecting(Mode):
    """Records nothing. It announces writes to `protect`, and raises where a kernel would crash."""

    supports_higher_order_operators = True

    def __init__(self, protect: Callable[[Tensor], None]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._protect = protect

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if isinstance(op, _torch.HigherOrderOperator):  # whose bodies may not write
            return op(*args, **(kwargs or {}))
        _raise_before_crash(op, args)
        schema = schema_of(op)
        for target in schema.targets(schema.operands(args, kwargs or {})):
            self._protect(target)
        with _torch.set_key_excluded(_CONJUGATE, False), _torch.set_key_excluded(_NEGATIVE, False):
            return op(*args, **(kwargs or {}))


class Operators(Mode):
    supports_higher_order_operators = True  # so that it can refuse them by name

    def __init__(self, recorder: Recorder, functions: contextlib.AbstractContextManager[Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._recorder, self._functions = recorder, functions

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not self._recorder.is_listening():  # a thread that has inherited the mode
            return op(*args, **(kwargs or {}))
        if isinstance(op, _torch.HigherOrderOperator):
            raise self._recorder.refusal(f"the code calls {op.__name__}, which a recording cannot follow")
        if op.namespace == "profiler" or op is aten.detach_.default:  # neither changes a value
            return op(*args, **(kwargs or {}))
        if types:
            return self._unwrap(op, types, args, kwargs or {})
        if op is aten.lift_fresh.default:  # torch.tensor([1]) is new on each call
            op = aten.clone.default
        with _torch.without_function_modes():
            return call(self._recorder, op, args, kwargs or {})

    def _unwrap(self, op: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """A subclass carries out the operator with others, which are recorded."""
        with self, self._functions:
            result = types[0].__torch_dispatch__(op, types, args, kwargs)
        if any(map(is_wrapper, find(Tensor, result))):
            with _torch.without_function_modes():
                operands = [tensor for tensor in find(Tensor, (args, kwargs)) if not is_wrapper(tensor)]
                self._recorder.pin_sizes(operands, "a tensor subclass")
        return result


def call(recorder: Recorder, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Runs an operator, and records it. The modes must be off."""
    schema = schema_of(op)
    operands = schema.operands(args, kwargs)
    if recorder.forward_steps:
        recorder.recall_forward(find(Tensor, operands))
    squeezed = shapes.squeezed_sizes(recorder, schema.name, operands)
    is_counted = shapes.count_pieces(recorder, schema.key, operands)
    step = recorder.add(Kind.OPERATOR, operands, recorder.operator(schema.key), uses=(uses := Uses()))
    tensors = uses.tensors
    if uses.has_symbols:
        args, kwargs = plain(args), plain(kwargs)
    recorder.last_call = step, op
    targets = schema.targets(operands)
    for target in targets:
        recorder.note_write(target, step)

    # A mode has these keys off, but the inside of a composite operator needs them.
    with _torch.set_key_excluded(_CONJUGATE, False), _torch.set_key_excluded(_NEGATIVE, False):
        result = run_step(recorder, step, op, args, kwargs, targets if schema.may_draw else None)
    if squeezed:
        shapes.doubt_squeeze(recorder, step, squeezed)

    if isinstance(result, Tensor):
        # An operator that returns its argument at this size, as contiguous() may, need not at another.
        is_argument = id(result) in map(id, tensors)
        if is_argument and not schema.written and uses.sources & VARIES:
            result = result.detach()
        recorder.tensors.bind(result, step, is_same_view=is_argument)
    elif isinstance(result, list):
        if result and isinstance(result[0], Tensor):
            recorder.steps[step] = recorder.steps[step]._replace(pieces=len(result))
        result = apart(result, tensors)
        result = recorder.bind_items(result, step) if is_counted else recorder.bind(result, step)
    else:
        result = recorder.bind(result if schema.written else apart(result, tensors), step)
    if recorder.pins_all_sizes:
        recorder.note_forward(tensors, find(Tensor, result))
    return result


def run_step(
    recorder: Recorder, step: Result, function: Any, args: Any, kwargs: Any, drawn_into: list[Tensor] | None = None
) -> Any:
    """Calls what the step stands for, unrecorded. `drawn_into` is None if it draws no random numbers."""
    state = None if drawn_into is None else _generator_state()
    current.recorder = None
    try:
        _raise_before_crash(function, args)
        result = function(*args, **kwargs)
    except Exception:
        recorder.failed_steps.append(step)
        recorder.has_failed = True
        raise
    finally:
        current.recorder = recorder
    if state is not None and ((has_drawn := state != _generator_state()) or _draws_elsewhere(function, kwargs, result)):
        recorder.draws.append((state if has_drawn else b"", recorder.site()))
        recorder.add_source(step, VARIES | CONTENTS)
        for target in drawn_into or ():
            recorder.note_write(target, step)
    return result


def _generator_state() -> bytes:
    state = torch.default_generator.get_state()
    return ctypes.string_at(state.data_ptr(), state.numel())


def _draws_elsewhere(function: Any, kwargs: dict[str, Any], result: Any) -> bool:
    """From a generator of the model's own, or that of another device."""
    is_seeded = torch.Tag.nondeterministic_seeded in getattr(function, "tags", ())
    return is_seeded and (kwargs.get("generator") is not None or any(not t.is_cpu for t in find(Tensor, result)))


def apart(result: Any, arguments: list[Tensor]) -> Any:
    """With a new object for each tensor that is an argument, or that comes twice."""
    seen = {id(tensor) for tensor in arguments}

    def fresh(item: Any) -> Any:
        is_known = isinstance(item, Tensor) and id(item) in seen
        seen.add(id(item))
        return item.detach() if is_known else item

    return nested(fresh, result)


def read_element(recorder: Recorder, tensor: Tensor) -> Any:
    """item(), but a bool stays a symbol too."""
    with _torch.without_dispatch_modes(), _torch.without_function_modes():
        step = recorder.add_operator("aten::item.", (tensor,))
        value = run_step(recorder, step, aten.item.default, (tensor,), {})
    if type(value) is bool and recorder.sources_of(step) & VARIES:
        return symbol(Node(recorder, step, value))
    return recorder.bind(value, step)
