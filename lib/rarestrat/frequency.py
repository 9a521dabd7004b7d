"""The frequency classes of Mathieson & McVean."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

CLASSES = ("rare", "low", "common")
RARE = 0.04
LOW = 0.1


def frequency_class(frequency: ArrayLike) -> NDArray[np.str_]:
    """Name the class of each frequency: rare (0, 0.04], low (0.04, 0.1], common above.

    A frequency of zero or NaN has no class and gets an empty name.
    """
    f = np.asarray(frequency, dtype=np.float64)
    return np.select([f > LOW, f > RARE, f > 0], CLASSES[::-1], default="")
