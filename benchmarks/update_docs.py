"""Runs the benchmarks and writes their tables and charts into the docs."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import export_time
import files
import mutations
import program_time

DOCS = Path(__file__).resolve().parent.parent / "docs"


def chart(bars: dict[str, tuple[float, float]], peer: str, unit: str) -> str:
    """Two bars for each name, ours and the peer's, on one linear scale."""
    left, span, row_height = 130, 400, 40
    longest = max(map(max, bars.values()))
    series = [("tsonnx", "#0969da"), (peer, "#8c959f")]
    shapes = [
        f'<text x="{left + 70 * i}" y="20" fill="{fill}">■ {name}</text>' for i, (name, fill) in enumerate(series)
    ]
    for row, (name, values) in enumerate(bars.items()):
        top = 34 + row * row_height
        shapes.append(f'<text x="{left - 8}" y="{top + 19}" text-anchor="end">{name}</text>')
        for index, value in enumerate(values):
            width, y = span * value / longest, top + 15 * index
            shapes.append(f'<rect x="{left}" y="{y}" width="{width:.1f}" height="13" fill="{series[index][1]}"/>')
            shapes.append(f'<text x="{left + width + 5:.1f}" y="{y + 11}">{value:.3g} {unit}</text>')
    size = f'width="{left + span + 60}" height="{38 + len(bars) * row_height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def time_section() -> str:
    timings = export_time.measure()
    bars = {timing.name: (timing.ours, timing.torchscript) for timing in timings}
    (DOCS / "export-time.svg").write_text(chart(bars, "torch.onnx.export(dynamo=False)", "s"), encoding="utf-8")
    return f"![Seconds to export each model from a loaded archive](export-time.svg)\n\n{export_time.report(timings)}"


def files_section() -> str:
    rows = files.measure()
    bars = {row.name: (row.ours.latency * 1e3, row.theirs.latency * 1e3) for row in rows}
    (DOCS / "latency.svg").write_text(chart(bars, "PyTorch's exporter and the runtime's tools", "ms"), encoding="utf-8")
    return f"![Latency of each file in ONNX Runtime](latency.svg)\n\n{files.report(rows)}"


def in_own_process(script: str) -> str:
    """For those that measure memory, since a child starts out as large as its parent."""
    return subprocess.check_output([sys.executable, Path(__file__).with_name(script)], text=True).strip()


SECTIONS: dict[str, Callable[[], str]] = {
    "memory": lambda: in_own_process("memory.py"),
    "growth": lambda: in_own_process("growth.py"),
    "time": time_section,
    "files": files_section,
    "programs": program_time.report,
    "mutations": mutations.report,
}


def update(section: str) -> None:
    os.sync()  # or this section would wait for the writes of the one before
    figures = SECTIONS[section]()
    print(figures, end="\n\n")
    page = DOCS / ("verifying.md" if section == "mutations" else "performance.md")
    opening, closing = f"<!-- {section} -->", "<!-- end -->"
    before, rest = page.read_text(encoding="utf-8").split(opening)
    _, after = rest.split(closing, maxsplit=1)
    page.write_text(f"{before}{opening}\n\n{figures}\n\n{closing}{after}", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SECTIONS)
    only = parser.parse_args().only
    for name in [only] if only else SECTIONS:
        update(name)
