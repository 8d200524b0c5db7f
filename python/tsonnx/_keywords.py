"""Checks the keywords of tsonnx.export. A wrong type is a TypeError, and what is not supported is refused by name."""

import io
import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch

from tsonnx._diagnostics import refusal
from tsonnx._native import Mode

T = TypeVar("T")
TrainingMode = torch.onnx.TrainingMode

# The other keywords of torch.onnx.export: the values that ask for nothing, and what to do in place of any other.
_UNSUPPORTED: dict[str, tuple[tuple[Any, ...], str]] = {
    "dynamo": ((False, True), "leave it out"),
    "operator_export_type": ((None, torch.onnx.OperatorExportTypes.ONNX), "use custom_symbolics"),
    "export_modules_as_functions": ((False,), "leave it out: node names follow the module path"),
    "autograd_inlining": ((True,), "give the autograd.Function a `symbolic` method"),
    "custom_translation_table": ((None,), "use custom_symbolics"),
    "report": ((False,), "use verbose=True"),
    "profile": ((False,), "leave it out"),
    "dump_exported_program": ((False,), "use verbose=True"),
    "artifacts_dir": ((".",), "leave it out"),
    "fallback": ((False,), "leave it out"),
}


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, (str, list, tuple, set, Mapping)) and not value)


def text(keyword: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{keyword} must be a string, not {value!r}")
    return value


def dtype_name(keyword: str, value: object) -> str:
    return str(value).removeprefix("torch.") if isinstance(value, torch.dtype) else text(keyword, value)


def method(value: object, model: object) -> str:
    if value != "forward" and not isinstance(model, (str, os.PathLike)):
        raise refusal("method is for the path of an archive", "give the model's method itself, as in model.encode")
    return text("method", value)


def flag(keyword: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{keyword} must be True or False, not {value!r}")
    return value


def optional_flag(keyword: str, value: object) -> bool:
    """For the flags whose default in torch.onnx.export is, or once was, None."""
    return value is not None and flag(keyword, value)


def version(keyword: str, value: Any) -> int:
    if not _is_integer(value):
        raise TypeError(f"{keyword} must be an int, not {value!r}")
    if not 0 < value < 2**31:
        raise refusal(f"{keyword} is {value}, which is no opset's version")
    return int(value)


def tolerance(keyword: str, value: Any) -> float | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{keyword} must be a number, not {value!r}")
    if value < 0 or math.isnan(value):
        raise ValueError(f"{keyword} must be 0 or more, not {value!r}")
    return float(value)


def function(keyword: str, value: Callable[..., T]) -> Callable[..., T]:
    if not callable(value):
        raise TypeError(f"{keyword} must be callable, not {type(value).__name__}")
    return value


def names(keyword: str, value: Sequence[str] | None) -> list[str]:
    listed = list(value or ())
    if isinstance(value, (str, set)) or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{keyword} must be a list of strings, not {value!r}")
    return listed


def axes(keyword: str, value: Any) -> dict[int, str]:
    """An axis without a name gets one of its own from the library."""
    if isinstance(value, Mapping):
        named = dict(value)
    else:
        named = dict.fromkeys(value if isinstance(value, (list, tuple, set, range)) else [None], "")
    if not all(_is_integer(axis) and isinstance(name, str) for axis, name in named.items()):
        raise TypeError(f"{keyword} must be a list of axes, or a dict from axis to name, not {value!r}")
    return {int(axis): name for axis, name in named.items()}


def by_name(keyword: str, value: Mapping[str, Any] | None, check: Callable[[str, Any], T]) -> dict[str, T]:
    if value is None or is_empty(value):
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise TypeError(f"{keyword} must be a dict whose keys are strings, not {value!r}")
    return {name: check(f"{keyword}[{name!r}]", item) for name, item in value.items()}


def check_destination(f: object) -> None:
    if (
        f is not None
        and not isinstance(f, (str, os.PathLike))
        and (isinstance(f, io.TextIOBase) or not hasattr(f, "write"))
    ):
        raise TypeError(f"f must be a path, a binary file or None, not {type(f).__name__}")


def mode(training: object) -> Mode:
    if training is None:
        return Mode.UNSPECIFIED
    if not isinstance(training, TrainingMode):
        raise TypeError(f"training must be a torch.onnx.TrainingMode, not {training!r}")
    return {TrainingMode.EVAL: Mode.EVAL, TrainingMode.TRAINING: Mode.TRAINING}.get(training, Mode.PRESERVE)


def check_others(others: Mapping[str, Any]) -> None:
    for keyword, value in others.items():
        if keyword not in _UNSUPPORTED:
            raise TypeError(f"export() got an unexpected keyword argument '{keyword}'")
        neutral, hint = _UNSUPPORTED[keyword]
        if is_empty(value) or (isinstance(value, os.PathLike) and os.fspath(value) in neutral):
            continue
        if isinstance(neutral[0], bool) and not (keyword == "export_modules_as_functions" and value):
            flag(keyword, value)
        if value not in neutral:
            raise refusal(f"{keyword}={value!r} is not supported", f"{hint} (docs/migration.md)")


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)
