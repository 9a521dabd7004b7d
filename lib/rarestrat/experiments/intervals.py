"""Monte Carlo intervals. Every table's `low` and `high` are 95% limits."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]


def jackknife_margin(leave_one_out: Floats) -> Floats:
    """Half the interval's width, from estimates that each omit one batch (first axis)."""
    count = len(leave_one_out)
    return mean_margin(leave_one_out) * (count - 1)


def mean_margin(replicates: Floats) -> Floats:
    """Half the width of the interval for the mean over the first axis; NaN for one replicate."""
    count = len(replicates)
    if count < 2:
        return np.full(replicates.shape[1:], np.nan)
    return special.stdtrit(count - 1, 0.975) * replicates.std(axis=0, ddof=1) / np.sqrt(count)


def with_limits(name: str, estimate: Floats, margin: Floats) -> dict[str, Floats]:
    """The three columns of an estimate."""
    estimate, margin = np.ravel(estimate), np.ravel(margin)
    return {name: estimate, "low": estimate - margin, "high": estimate + margin}
