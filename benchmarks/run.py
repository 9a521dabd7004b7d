"""Print the benchmarks as a Markdown table: python benchmarks/run.py [GROUP...]"""

import importlib
import sys
from pathlib import Path

GROUPS = (
    "engine",
    "scan",
    "corrections",
    "genes",
    "two_populations",
    "audit",
    "notebooks",
    "controls",
)


def main() -> int:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for `peers`
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"unknown group {', '.join(unknown)}; valid: {', '.join(GROUPS)}")
    print("| Work | Measured | Result | Target |\n|---|---|---|---|")
    missed = 0
    for group in sys.argv[1:] or GROUPS:
        for row in importlib.import_module(group).rows():
            print(row, flush=True)
            missed += not row.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
