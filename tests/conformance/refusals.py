"""Rewrites the list of OpInfo cases that are expected not to export, from what `run.py operators.py --json` wrote.

The list can only shrink: a case that is not on it yet, or whose file is wrong, is an error.
"""

import argparse
import json
import sys
from pathlib import Path

LIST = Path(__file__).with_name("expected_refusals.txt")
NOT_EXPORTED = ("refused", "no-kernel")


def expected_refusals() -> set[str]:
    return set(LIST.read_text().split())


def regressions(outcomes: dict[str, list[str]], expected: set[str]) -> dict[str, list[str]]:
    return {
        name: result
        for name, result in outcomes.items()
        if result[0] not in ("pass", "unfit") and not (result[0] in NOT_EXPORTED and name in expected)
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="later files override earlier ones")
    outcomes = {
        name: result for path in parser.parse_args().results for name, result in json.loads(path.read_text()).items()
    }
    refused = {name for name, (outcome, _) in outcomes.items() if outcome in NOT_EXPORTED}
    before = expected_refusals() if LIST.exists() else refused
    LIST.write_text("".join(f"{name}\n" for name in sorted(before - (outcomes.keys() - refused))))
    for name, (outcome, detail) in (found := regressions(outcomes, before)).items():
        print(f"{outcome} {name}: {detail}")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
