"""Runs the benchmarks and writes their tables and chart into the docs."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import export_time
import growth
import memory
import mutations
import program_time

DOCS = Path(__file__).resolve().parent.parent / "docs"


def chart(timings: list[export_time.Timing]) -> str:
    """Two bars for each model, on one linear scale."""
    left, span, row_height = 110, 400, 40
    longest = max(timing.torchscript for timing in timings)
    series = [("tsonnx", "#0969da"), ("torch.onnx.export(dynamo=False)", "#8c959f")]
    shapes = [
        f'<text x="{left + 70 * i}" y="20" fill="{fill}">■ {name}</text>' for i, (name, fill) in enumerate(series)
    ]
    for row, timing in enumerate(timings):
        top = 34 + row * row_height
        shapes.append(f'<text x="{left - 8}" y="{top + 19}" text-anchor="end">{timing.name}</text>')
        for index, seconds in enumerate([timing.ours, timing.torchscript]):
            width, y = span * seconds / longest, top + 15 * index
            shapes.append(f'<rect x="{left}" y="{y}" width="{width:.1f}" height="13" fill="{series[index][1]}"/>')
            shapes.append(f'<text x="{left + width + 5:.1f}" y="{y + 11}">{seconds:.2f} s</text>')
    size = f'width="{left + span + 60}" height="{38 + len(timings) * row_height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def time_section() -> str:
    timings = export_time.measure()
    (DOCS / "export-time.svg").write_text(chart(timings), encoding="utf-8")
    return f"![Seconds to export each model from a loaded archive](export-time.svg)\n\n{export_time.report(timings)}"


# Those that measure memory come first, while this process is still small: a child starts out as large as its parent.
SECTIONS: dict[str, Callable[[], str]] = {
    "memory": memory.report,
    "growth": growth.report,
    "time": time_section,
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
