"""A claim: a number of ours, and the range in which it must lie."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Claim:
    source: str  # "paper", "reference" (independent code), "target" or "stored" (our earlier run)
    text: str
    ours: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def holds(self) -> bool:
        return bool(self.low <= self.ours <= self.high)

    @property
    def expected(self) -> str:
        if self.high == math.inf:
            return f"at least {self.low:.4g}"
        if self.low == -math.inf:
            return f"at most {self.high:.4g}"
        return f"{self.low:.5g} to {self.high:.5g}"

    @property
    def complaint(self) -> str:
        start = f"[{self.source}] {self.text}: expected {self.expected}"
        if math.isnan(self.ours):
            return f"{start}, but the tables have no such value"
        miss = max(self.low - self.ours, self.ours - self.high)
        return f"{start}, got {self.ours:.5g}, outside by {miss:.3g}"


class _Near(Claim):
    @property
    def expected(self) -> str:
        tolerance = float(f"{(self.high - self.low) / 2:.2g}")
        return f"{(self.low + self.high) / 2:.5g} ± {tolerance:g}"


def near(source: str, text: str, ours: float, expected: float, tolerance: float) -> Claim:
    return _Near(source, text, ours, expected - tolerance, expected + tolerance)


def all_near(
    source: str,
    text: str,
    places: ArrayLike,
    ours: ArrayLike,
    expected: ArrayLike,
    tolerance: ArrayLike,
) -> Claim:
    """A whole curve as one claim, about the point that is furthest out or is missing."""
    places, ours, expected, tolerance = np.broadcast_arrays(places, ours, expected, tolerance)
    worst = np.argmax(np.abs(ours - expected) / tolerance)  # NaN wins
    text = f"{text} (worst at {places[worst]})"
    return near(source, text, ours[worst], expected[worst], tolerance[worst])
