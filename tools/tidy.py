#!/usr/bin/env python3
"""Runs clang-tidy on C++ sources, skipping each that has passed with the same contents, in any checkout."""

import argparse
import concurrent.futures
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tsonnx" / "tidy"
INCLUDE = re.compile(r'^#include [<"]([^>"]+)[>"]', re.MULTILINE)


@functools.cache
def project_includes(path: Path) -> list[Path]:
    candidates = (base / name for name in INCLUDE.findall(path.read_text()) for base in (ROOT, ROOT / "include"))
    return [candidate for candidate in candidates if candidate.is_file()]


def sources_in(file: Path) -> list[Path]:
    return project_includes(file) if file.parent.name == "Unity" else [file]


def cache_entry(source: Path, flags: list[str]) -> Path:
    """Named by all that can change the verdict. environment.yml stands for the tool and the system headers."""
    files, pending = {ROOT / ".clang-tidy", ROOT / "environment.yml"}, list(sources_in(source))
    while pending:
        if (path := pending.pop()) not in files:
            files.add(path)
            pending += project_includes(path)
    digest = hashlib.sha256(" ".join(flag for flag in flags if flag.startswith(("-D", "-std"))).encode())
    for path in sorted(files):
        digest.update(bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes() + b"\0")
    return CACHE / digest.hexdigest()


def flags_for_clang(command: str) -> list[str]:
    """Without outputs and GCC's precompiled header, and with the compiler's own standard library."""
    compiler, *rest = shlex.split(command)
    machine = Path(compiler).name.removesuffix("-c++")
    prefix = Path(compiler).parent.parent
    flags = []
    if (prefix / machine / "sysroot").is_dir():
        flags += [f"--target={machine}", f"--gcc-toolchain={prefix}", f"--sysroot={prefix / machine / 'sysroot'}"]
        # conda's clang-tidy has no <stddef.h> of its own. GCC's serves, but its SSE headers do not.
        flags += [f"-idirafter{folder}" for folder in prefix.glob(f"lib/gcc/{machine}/*/include")]
        flags += ["-U__SSE__", "-U__SSE2__"]
    words = iter(rest)
    for word in words:
        if word in ("-o", "-c", "-include"):
            next(words)
        elif not word.startswith(("-W", "-O")):
            flags.append(word)
    return flags


def check(source: Path, command: str) -> bool:
    flags = flags_for_clang(command)
    entry = cache_entry(source, flags)
    if entry.exists():
        return True
    tidy: list[str | Path] = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", source, "--", *flags]
    result = subprocess.run(tidy, capture_output=True, text=True)
    if result.returncode == 0:
        entry.touch()
    else:
        print((result.stdout or result.stderr).replace(f"{ROOT}/", ""), end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="each is checked alone; by default, the build's batches")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    batches = {Path(entry["file"]): entry["command"] for entry in entries if "cmake_pch" not in entry["file"]}
    commands = batches | {source: command for batch, command in batches.items() for source in sources_in(batch)}
    sources = [path.resolve() for path in args.sources if path.suffix == ".cc"] if args.sources else list(batches)
    if unknown := [str(source) for source in sources if source not in commands]:
        parser.error(f"the build does not compile {', '.join(unknown)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    with concurrent.futures.ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(check, sources, map(commands.__getitem__, sources)))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} pass")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
