"""Creates a conda environment with py-rattler, for machines that have no conda. Arguments: the file, the prefix."""

import asyncio
import re
import sys
from pathlib import Path

import rattler


async def create(environment: Path, prefix: Path) -> None:
    specs = re.findall(r"^  - (\S+)", environment.read_text(), re.MULTILINE)
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
