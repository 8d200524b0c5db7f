"""Lets Ctrl-C and sys.exit() through the C++ library, which takes any exception from a callback for a refusal."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Interrupts:
    """A context that raises, as it ends, whatever interrupted a guarded callback inside it."""

    def __init__(self) -> None:
        self._pending: BaseException | None = None

    def guard(self, callback: Callable[..., T]) -> Callable[..., T]:
        def guarded(*arguments: Any) -> T:
            if self._pending is not None:
                raise self._pending
            try:
                return callback(*arguments)
            except BaseException as error:
                if not isinstance(error, Exception):
                    self._pending = error
                raise

        return guarded

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pending, self._pending = self._pending, None
        if pending is not None:
            raise pending from None
