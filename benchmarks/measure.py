"""What the benchmarks share: timing, and tables in Markdown."""

import math
import time
from collections.abc import Callable, Iterable, Sequence


def best_times(rounds: int, *actions: Callable[[], object]) -> list[float]:
    """The least seconds that each action takes. They take turns, so that a drifting machine slows all alike."""
    best = [math.inf] * len(actions)
    for _ in range(rounds):
        for index, action in enumerate(actions):
            start = time.perf_counter()
            action()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with labels in the first column and numbers in the rest."""
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
