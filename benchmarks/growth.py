"""Measures how the time and memory of an export grow when a program becomes ten times as long."""

import argparse
import ctypes
import functools
import io
import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean, median, quantiles

import torch

import tsonnx
from measure import table

ROUNDS = 25


def chain(steps: int) -> list[str]:
    return [f"x = torch.relu(x * {step}.5) + x" for step in range(steps)]


def writes_through_views(steps: int) -> list[str]:
    return ["x = x.clone()"] + [f"x[:, {step % 8}] += x[:, {(step + 3) % 8}]" for step in range(steps)]


def views_of_views(steps: int) -> list[str]:
    step = ["x = x.t().add_(1)", "x = x.t().view(-1).relu_().view(-1, 8)"]
    return ["x = x.clone()"] + step * (steps // len(step))


def nested_control_flow(steps: int) -> list[str]:
    """Blocks of a loop around nine levels of branches."""
    levels = ["for _ in range(x.size(0)):"] + [f"if bool(x.sum() > {level}):" for level in range(9)]
    block = [line for depth, head in enumerate(levels) for line in (" " * depth + head, " " * depth + " x = x.sin()")]
    return block * (steps // len(levels))


def writes_after_branches(steps: int) -> list[str]:
    """Each write may or may not reach every earlier value of x."""
    step = ["if bool(x.sum() > 0):", " x = x.sin()", "x.add_(1)"]
    return ["x = x.clone()"] + step * (steps // 2)


def one_long_loop(steps: int) -> list[str]:
    step = [" if bool(x.sum() > 0):", "  x = x.sin()"]
    return ["for _ in range(x.size(0)):"] + step * (steps // len(step))


def dynamic_sizes(steps: int) -> list[str]:
    """Each step makes a size that only the running graph knows, and computes with it."""
    step = ["x = x[x[:, 0] > 0]", "x = torch.cat([x, x.new_ones([x.size(0) // 2 + 1, 8])])"]
    return step * (steps // len(step))


PROGRAMS: dict[str, Callable[[int], list[str]]] = {
    "A chain of operators": chain,
    "Writes through views": writes_through_views,
    "Writes through views of views": views_of_views,
    "Writes after branches": writes_after_branches,
    "Nested loops and branches": nested_control_flow,
    "Branches in one long loop": one_long_loop,
    "Data-dependent sizes": dynamic_sizes,
}


def memory_status(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


@functools.cache
def exporter(name: str, steps: int) -> Callable[[], float]:
    """A function that exports the program and gives the processor seconds that it took."""
    source = "\n ".join(["def f(x):", *PROGRAMS[name](steps), "return x\n"])
    function = torch.jit.CompilationUnit(source).f

    def export() -> float:
        start = time.process_time()
        tsonnx.export(function, (torch.ones(4, 8),), io.BytesIO(), input_names=["x"], dynamic_axes={"x": {0: "n"}})
        return time.process_time() - start

    return export


def peak_memory(name: str, steps: int) -> int:
    """Bytes over what the process held before."""
    exporter(name, 10)()  # one-time set-up is not growth
    export = exporter(name, steps)
    ctypes.CDLL(None).malloc_trim(0)  # or the export would reuse what compiling has freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_status("VmRSS")
    export()
    return memory_status("VmHWM") - before


def seconds(name: str, steps: int, repeats: int) -> float:
    return mean(exporter(name, steps)() for _ in range(repeats))


def report(steps: int = 1000) -> str:
    def row(name: str) -> list[str]:
        process = functools.partial(ProcessPoolExecutor, 1, multiprocessing.get_context("fork"))
        with process() as short, process() as long:
            sides = [(short, steps, 10), (long, steps * 10, 1)]
            small, large = (side.submit(peak_memory, name, length).result() for side, length, _ in sides)
            # The lengths take turns and do equal work, so that a change in the machine's speed falls on both alike.
            rounds = [
                [side.submit(seconds, name, length, repeats).result() for side, length, repeats in sides]
                for _ in range(ROUNDS)
            ]
        times = [f"{median(side):.3f} s" for side in zip(*rounds, strict=True)]
        lower, middle, upper = quantiles(slow / fast for fast, slow in rounds)
        return [name, *times, f"{middle:.1f}x ({lower:.1f} to {upper:.1f})", f"{large / small:.1f}x"]

    return table(["Program", f"{steps} steps", f"{steps * 10} steps", "Time", "Memory"], map(row, PROGRAMS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="the length of the shorter program")
    print(report(parser.parse_args().steps))
