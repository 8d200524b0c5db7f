"""One line on a terminal that says how far a long piece of work is."""

import sys
import time

_QUIET_SECONDS = 1


class ProgressLine:
    """A context that clears the line as it ends. It shows nothing in the first second, or where stderr is piped."""

    def __init__(self) -> None:
        self._start, self._text = time.monotonic(), ""

    def show(self, text: str) -> bool:
        """Returns True, which tells the library to go on."""
        is_long = time.monotonic() - self._start > _QUIET_SECONDS
        if is_long and text != self._text and sys.stderr is not None and sys.stderr.isatty():
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
            self._text = text
        return True

    def writing(self, written: int, total: int) -> bool:
        return self.show(f"writing {total / 1e9:.1f} GB: {100 * written // max(total, 1)}%")

    def verifying(self, done: int, total: int) -> bool:
        return self.show(f"verifying: trial {done + 1} of {total}")

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._text:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
