"""The frequency classes of Mathieson & McVean."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate

CLASSES = ("rare", "low", "common")
RARE = 0.04
LOW = 0.1
BOUNDS = (RARE, LOW)


def frequency_class(frequency: ArrayLike, bounds: Sequence[float] = BOUNDS) -> NDArray[np.str_]:
    """Name the class of each frequency: rare (0, 0.04], low (0.04, 0.1], common above.

    `bounds` replaces 0.04 and 0.1. A frequency of zero or NaN has no class and gets an empty name.
    """
    f = np.asarray(frequency, dtype=np.float64)
    rare, low = checked_bounds(bounds)
    return np.select([f > low, f > rare, f > 0], CLASSES[::-1], default="")


def checked_bounds(bounds: Sequence[float]) -> tuple[float, float]:
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be the highest rare and low frequencies; got {bounds!r}")
    rare = _validate.number("the highest rare frequency", bounds[0], 0, 1)
    return rare, _validate.number("the highest low frequency", bounds[1], rare, 1)
