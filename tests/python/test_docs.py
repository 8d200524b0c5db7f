"""Runs the examples in the manual: each page's `python` and `sh` blocks, in order, in one folder."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "docs/command-line.md",
    "docs/python.md",
    "docs/migration.md",
    "docs/custom-operators.md",
    "docs/verifying.md",
    "docs/programs.md",
    "docs/state.md",
    "docs/targets.md",
    "docs/shrinking.md",
]


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    variables = {}
    for number, (language, code) in enumerate(blocks):
        if language == "sh":
            subprocess.run(["bash", "-ec", code], check=True)
        else:
            script = Path(f"example_{number}.py").absolute()  # TorchScript needs the source in a file
            script.write_text(code)
            variables = runpy.run_path(str(script), variables)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#\s]+)[)#]", re.sub(r"`[^`]*`", "", page.read_text())):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
