"""Errors and warnings, as data."""

import dataclasses
import linecache
import sys
from collections.abc import Sequence

from tsonnx import _native


@dataclasses.dataclass(frozen=True)
class Diagnostic:
    """One error, warning or assumption. What is not known is empty, and `str` gives the form for people."""

    reason: str
    hint: str = ""
    op: str = ""
    module_path: str = ""
    file: str = ""
    line: int = 0
    source: str = ""
    severity: str = "error"  # or "warning", or "assumption"

    def __str__(self) -> str:
        return _native.format(self)


class ExportError(RuntimeError):
    """The export was refused, or the file disagrees with the model. `diagnostics` holds every reason."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = with_sources(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class NotAFunction(ExportError):
    """The model's result depends on more than its inputs, so no other way to capture it can help."""


class ExportWarning(UserWarning):
    """The file was written, but may not be what you want."""


def with_sources(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """A recording notes where each line is, but not its text. Only code that this process has loaded is read."""
    if not diagnostics:
        return ()
    imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())} | set(
        linecache.cache
    )
    return tuple(
        d
        if d.source or d.file not in imported
        else dataclasses.replace(d, source=linecache.getline(d.file, d.line).strip())
        for d in diagnostics
    )


def refusal(reason: str, hint: str = "", *, file: str = "", line: int = 0, module_path: str = "") -> ExportError:
    source = linecache.getline(file, line).strip() if file else ""
    return ExportError([Diagnostic(reason, hint, module_path=module_path, file=file, line=line, source=source)])
