"""Monte Carlo intervals. Every table's `low` and `high` are 95% limits."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

BATCHES = 16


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


def with_limits(name: str, estimate: Floats | float, margin: Floats) -> dict[str, Floats]:
    """The three columns of an estimate."""
    estimate, margin = np.ravel(estimate), np.ravel(margin)
    return {name: estimate, "low": estimate - margin, "high": estimate + margin}


def proportion(name: str, count: Floats, total: Floats) -> dict[str, Floats]:
    """The three columns of a share of independent trials, with Clopper and Pearson's limits."""
    rate, misses = ratio(count, total), total - count
    low = special.betaincinv(np.maximum(count, 1), misses + 1, 0.025) * (count > 0)
    high = np.where(misses > 0, special.betaincinv(count + 1, np.maximum(misses, 1), 0.975), 1)
    return {name: rate, "low": low + 0 * rate, "high": high + 0 * rate}


def running_batches(tallies: Iterable[tuple[int, Floats]]) -> Iterator[tuple[int, Floats]]:
    """Deal independent (replicates, tally) pairs into batches, and yield the sums after each."""
    done = 0
    batches: list[Floats] = []
    for count, (replicates, tally) in enumerate(tallies):
        if count < BATCHES:
            batches.append(tally)
        else:
            batches[count % BATCHES] = batches[count % BATCHES] + tally
        done += replicates
        yield done, np.array(batches)


def leave_one_out(batches: Floats) -> Floats:
    """The sum of all batches, followed by the sum without each in turn."""
    total = batches.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - batches]) if len(batches) > 1 else total


def jackknifed(name: str, estimates: Floats) -> dict[str, Floats]:
    """The three columns of a statistic that was applied to `leave_one_out`."""
    return with_limits(name, estimates[0], jackknife_margin(estimates[1:]))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """A quotient that is NaN where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
