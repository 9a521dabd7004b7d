"""F_ST as Mathieson & McVean measure it.

It is 1 - (mean difference between two gene copies of one group) / (mean difference between any
two). The two copies are distinct, each group counts by its size, and both means are summed over
variants before they are divided. For two equal groups this is about half of Hudson's F_ST.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat._intervals import ratio

Floats = NDArray[np.float64]


class Partitions:
    """Several ways of putting the same `n` people into groups, tallied in one pass."""

    def __init__(self, partitions: Mapping[Any, ArrayLike], n: int, ploidy: int) -> None:
        codes = [group_numbers(labels, n, ploidy) for labels in partitions.values()]
        self.n_groups = np.array([code.max() + 1 for code in codes])
        self.smallest_share = np.array([np.bincount(code).min() / n for code in codes])
        self._ploidy = ploidy
        self._starts = np.cumsum([0, 1, *self.n_groups])[:-1]
        # The first column is the whole sample.
        columns = (np.array([np.zeros(n, int), *codes]) + self._starts[:, None]).ravel()
        people = np.tile(np.arange(n), len(codes) + 1)
        self._members = scipy.sparse.csr_array((np.ones(len(people)), (people, columns)))
        self._copies = ploidy * self._members.sum(axis=0)

    def tally(self, block: Block) -> Floats:
        """The differences summed over variants: in the whole sample, then within each partition."""
        counts = (block.matrix() @ self._members).toarray()
        copies = np.broadcast_to(self._copies, counts.shape)
        if (missing := block.missing()) is not None:
            filled = (missing @ self._members).toarray()
            copies, counts = copies - self._ploidy * filled, counts - block.mean[:, None] * filled
        weights = np.where(copies > 1, copies, 0)
        weighted = 2 * counts * (weights - counts) / np.maximum(copies - 1, 1) * (weights > 0)
        totals = np.add.reduceat(weights, self._starts, axis=1)
        differences = ratio(np.add.reduceat(weighted, self._starts, axis=1), totals)
        return differences[~np.isnan(differences).any(axis=1)].sum(axis=0)

    @staticmethod
    def fst(tallies: Floats) -> Floats:
        return 1 - ratio(tallies[..., 1:], tallies[..., :1])


def fst(genotypes: Any, groups: ArrayLike, *, ploidy: int | None = None) -> float:
    """F_ST between the groups that a label for each individual defines."""
    _validate.same_order(genotypes=genotypes, groups=groups)
    calls = Calls(genotypes, ploidy).require_genotypes()
    partitions = Partitions({"groups": groups}, calls.n, calls.ploidy)
    tally = np.sum(list(calls.map(partitions.tally)), axis=0)
    if not tally[0] > 0:
        raise ValueError("F_ST is not defined, because no variant varies")
    return float(partitions.fst(tally)[0])


def group_numbers(labels: ArrayLike, n: int, ploidy: int) -> NDArray[np.intp]:
    if np.shape(labels) != (n,):
        raise ValueError(
            f"groups must hold a label for each of the {n:,} individuals; "
            f"got shape {np.shape(labels)}"
        )
    codes, names = pd.factorize(np.asarray(labels, dtype=object))
    if (codes < 0).any():
        raise ValueError(f"individual {np.argmin(codes)} has no group")
    if len(names) < 2:
        raise ValueError(f"F_ST needs at least two groups; everyone is in {names[0]!r}")
    sizes = np.bincount(codes)
    if ploidy * sizes.min() < 2:
        raise ValueError(f"group {names[sizes.argmin()]!r} has one gene copy; F_ST needs two")
    return codes
