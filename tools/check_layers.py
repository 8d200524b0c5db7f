#!/usr/bin/env python3
"""Holds every #include to the table of layers, and keeps libtorch and protobuf in the folders that may see them."""

import argparse
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TORCH, PROTOBUF = "libtorch", "protobuf"
LIBRARY_PREFIXES = {TORCH: ("ATen/", "c10/", "caffe2/", "torch/"), PROTOBUF: ("google/protobuf/", "onnx/")}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


class Layer(NamedTuple):
    folders: tuple[str, ...]  # each with all that is inside it, unless the table names that too
    sees: tuple[str, ...] = ()


# From the top. A folder may include itself and the rows below it, but no other folder of its own row.
LAYERS = [
    Layer(("cli", "python/src"), (TORCH,)),
    Layer(("lib/api",), (TORCH, PROTOBUF)),
    Layer(("lib/verify",), (TORCH, PROTOBUF)),
    Layer(("lib/driver",), (TORCH,)),
    Layer(("lib/trace",), (TORCH,)),
    Layer(("lib/capture", "lib/pt2"), (TORCH,)),
    Layer(("lib/tape",), (TORCH,)),
    Layer(("lib/torchscript",), (TORCH,)),
    Layer(("lib/program", "lib/conditions"), (TORCH,)),
    Layer(("lib/aten",), (TORCH,)),
    Layer(("include",), (TORCH,)),
    Layer(("lib/archive",), (TORCH,)),
    Layer(("symbolics/builtin",)),
    Layer(tuple(f"symbolics/{name}" for name in ("language", "array", "math", "nn", "linalg", "signal", "quantized"))),
    Layer(("symbolics/common",)),
    Layer(("lib/lowering",)),
    Layer(("passes",)),
    Layer(("passes/legalize",)),
    Layer(("passes/optimize", "passes/shrink", "passes/workarounds")),
    Layer(("passes/prepare",)),
    Layer(("passes/common",)),
    Layer(("lib/serialize",), (PROTOBUF,)),
    Layer(("lib/target",), (PROTOBUF,)),
    Layer(("lib/ir",)),
]
ROWS = {folder: row for row, layer in enumerate(LAYERS) for folder in layer.folders}

# These know a model only as a Program.
BEHIND_THE_SEAM = ("cli", "lib/verify", "lib/driver")
FRONT_ENDS = ("lib/capture", "lib/pt2", "lib/tape", "lib/torchscript", "lib/trace")

ACROSS_LAYERS = ("tests/fuzz", "tests/harness", "tests/threads")


def folder_of(path: Path) -> str | None:
    return next((parent.as_posix() for parent in path.parents if parent.as_posix() in ROWS), None)


def mirrored_folder(test: Path) -> str | None:
    inner = test.relative_to("tests")
    return folder_of(inner) or folder_of("lib" / inner)


def includes(file: Path) -> list[tuple[int, str]]:
    lines = enumerate(file.read_text().splitlines(), 1)
    return [(number, found[1]) for number, line in lines if (found := INCLUDE.match(line))]


def our_path(header: str) -> Path:
    return Path("include" if header.startswith("tsonnx/") else "", header)


@functools.cache
def libraries_behind(root: Path, header: str) -> set[str]:
    """Those that including the header brings in, also through other headers of ours."""
    if (file := root / our_path(header)).is_file():
        return {library for _, inner in includes(file) for library in libraries_behind(root, inner)}
    return {library for library, prefixes in LIBRARY_PREFIXES.items() if header.startswith(prefixes)}


def breach_of_order(folder: str, header: str) -> str | None:
    if header.startswith((".", "tests/")):
        return "it is in no layer"
    target = folder_of(our_path(header))
    if target not in (None, folder) and ROWS[target] <= ROWS[folder]:
        return f"{target} is not below {folder}"
    if folder in BEHIND_THE_SEAM and target in FRONT_ENDS:
        return f"{folder} may know a model only as a Program"
    return None


def faults_of(root: Path, path: Path) -> Iterator[str]:
    """A test may use any layer, but sees only the libraries of the folder that it mirrors."""
    is_test = path.is_relative_to("tests")
    folder = mirrored_folder(path) if is_test else folder_of(path)
    if folder is None:
        if not any(map(path.is_relative_to, ACROSS_LAYERS)):
            yield f"{path}: its folder is in no layer"
        return
    for number, header in includes(root / path):
        reasons = [
            f"{folder} may not see {name}" for name in libraries_behind(root, header) - set(LAYERS[ROWS[folder]].sees)
        ]
        if not is_test and (reason := breach_of_order(folder, header)):
            reasons.append(reason)
        yield from (f"{path}:{number}: cannot include {header}: {reason}" for reason in reasons)


def faults(root: Path) -> Iterator[str]:
    for top in sorted({folder.split("/")[0] for folder in ROWS} | {"tests"}):
        for file in sorted(path for suffix in ("cc", "h") for path in (root / top).rglob(f"*.{suffix}")):
            yield from faults_of(root, file.relative_to(root))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent)
    root = parser.parse_args().root
    if not (root / "lib").is_dir():
        parser.error(f"{root} is no checkout of tsonnx")
    found = list(faults(root))
    print(*found, f"layers: {len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
