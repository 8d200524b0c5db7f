"""Lets Ctrl-C and sys.exit() through C++, ours or PyTorch's, which may take any exception from Python for an error."""

import functools
import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)


class Interrupts:
    """A context that raises, as it ends, whatever interrupted a guarded callback or came from a signal inside it."""

    def __init__(self) -> None:
        self._pending: BaseException | None = None
        self._is_holding = False
        self._handlers: dict[signal.Signals, Any] = {}  # those that it stands in for

    def guard(self, callback: Callable[..., T]) -> Callable[..., T]:
        def guarded(*arguments: Any) -> T:
            self.check()
            try:
                return callback(*arguments)
            except BaseException as error:
                if not isinstance(error, Exception):
                    self._pending = error
                raise

        return guarded

    def check(self) -> None:
        if self._pending is not None:
            raise self._pending from None

    def hold(self) -> None:
        """From now on a signal waits for the end of the context, so that cleaning up is not cut short."""
        self._is_holding = True

    def _handle(self, handler: Callable[..., Any], *arguments: Any) -> None:
        try:
            handler(*arguments)
        except BaseException as error:
            self._pending = error
            if not self._is_holding:
                raise

    def __enter__(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self._handlers = {number: handler for number in _SIGNALS if callable(handler := signal.getsignal(number))}
        self._is_holding = True
        for number, handler in self._handlers.items():
            signal.signal(number, functools.partial(self._handle, handler))
        self._is_holding = False

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self.check()
