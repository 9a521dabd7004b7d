"""The command that regenerates all the figures of a paper."""

import sys
import tempfile
from collections.abc import Iterator

from measure import Row, command


def rows() -> Iterator[Row]:
    for scale, minutes in (("quick", 2), ("paper", 15)):
        with tempfile.TemporaryDirectory() as out:
            figures = ["figures", "mathieson2012", "--scale", scale, "--out", out]
            elapsed, peak = command(sys.executable, "-m", "rarestrat", *figures)
        work = f"All 11 notebooks of Mathieson & McVean, {scale} scale"
        yield Row(work, "the whole command", elapsed / 60, " min", at_most=minutes)
        yield Row(work, "peak memory of a kernel", peak, " MB", at_most=2000)
