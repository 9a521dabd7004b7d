"""Timing helpers, and the row that each benchmark reports."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    detail: str
    result: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.result <= (self.at_most or float("inf"))

    def __str__(self) -> str:
        target = ""
        if self.at_least or self.at_most:
            bound = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}"
            target = f"{bound}{self.unit}" + ("" if self.met else " MISSED")
        shown = f"{self.result:,.0f}" if self.result >= 100 else f"{self.result:.3g}"
        return f"| {self.work} | {self.detail} | {shown}{self.unit} | {target} |"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """Median times. The works take turns, so that a busy moment slows them all."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(*arguments: object) -> tuple[float, float]:
    """A command's seconds, and the peak megabytes of its largest process."""
    script = (
        "import resource, subprocess, sys, time\n"
        "start = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)])
    elapsed, peak = map(float, printed.split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3)
