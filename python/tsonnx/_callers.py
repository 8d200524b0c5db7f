"""What the source says about the Python statement that reads a tensor."""

import ast
import functools
import linecache
import os
import sys
import sysconfig
from types import CodeType, FrameType

import torch

from tsonnx._native import calls_function_cache

_PACKAGE = os.path.dirname(__file__) + os.sep
_TORCH = os.path.dirname(torch.__file__) + os.sep
_INSTALLED = (_TORCH, *(sysconfig.get_path(kind) + os.sep for kind in ("purelib", "platlib")))
_PLUMBING = (_PACKAGE, _TORCH + "overrides.py", _TORCH + "_ops.py", _TORCH + "_tensor.py")
_FUNCTIONAL = (_TORCH + "functional.py", _TORCH + os.path.join("nn", "functional.py"))
_TORCH_CHECKS = ("check_", "_check_", "get_expected_")  # functions that serve only to validate arguments
_REPORTING = frozenset({"print", "warn", "warning", "warning_once", "info", "debug", "_assert", "_check"})


def caller(*, outside_functional: bool = False) -> FrameType:
    """The innermost frame of the model's own code."""
    frame = sys._getframe(1)
    skipped = _PLUMBING + _FUNCTIONAL if outside_functional else _PLUMBING
    while frame.f_back and frame.f_code.co_filename.startswith(skipped):
        frame = frame.f_back
    return frame


def is_framework(path: str) -> bool:
    return path.startswith((_PACKAGE, _TORCH))


def in_library(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    return path.startswith(_INSTALLED) or f"{os.sep}site-packages{os.sep}" in path


def only_checks(frame: FrameType) -> bool:
    """Whether the statement can do no more than raise or report, so that no result depends on what it reads."""
    code = frame.f_code
    if code.co_filename.startswith(_TORCH) and code.co_name.startswith(_TORCH_CHECKS):
        return True
    # A lambda has no statement of its own: the one around it says nothing of what its result is used for.
    return code.co_name != "<lambda>" and frame.f_lineno in _checking_lines(code, code.co_filename)


def hashes_for_cache() -> bool:
    """Whether the hash at hand is that of an argument of a function under lru_cache."""
    frame = caller()
    while frame.f_back and frame.f_code.co_name == "__hash__":  # of an object that holds the tensor
        frame = frame.f_back
    return calls_function_cache(frame)


def _reports(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert() | ast.Raise():
            return True
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name in _REPORTING
        case ast.If(body=body, orelse=otherwise):
            return all(isinstance(b[-1], ast.Raise) or all(map(_reports, b)) for b in (body, otherwise) if b)
    return False


@functools.lru_cache(maxsize=1024)
def _checking_lines(code: CodeType, path: str) -> frozenset[int]:
    last = max((end for _, end, _, _ in code.co_positions() if end), default=0)
    source = "".join(linecache.getlines(path)[code.co_firstlineno - 1 : last])
    header = "if True:\n" if source[:1].isspace() else ""
    try:
        tree = ast.parse(header + source)
    except SyntaxError:  # a comprehension in the middle of a statement
        return frozenset()
    offset = code.co_firstlineno - 1 - bool(header)
    checks = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and _reports(node)]
    return frozenset(line + offset for node in checks for line in range(node.lineno, (node.end_lineno or 0) + 1))
