"""The F_ST of Weir & Cockerham (1984) for diploid people, as a ratio of sums over variants."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat.structure.fst import group_numbers

Floats = NDArray[np.float64]


def weir_cockerham_fst(genotypes: Any, groups: ArrayLike) -> float:
    """F_ST between groups of diploid people, from whole calls; NaN is missing."""
    between, total = variance_components(genotypes, groups)
    if not total > 0:
        raise ValueError("F_ST is not defined, because no variant varies")
    return float(between / total)


def variance_components(genotypes: Any, groups: ArrayLike) -> Floats:
    """The variance between groups, and the total, each summed over the variants."""
    _validate.same_order(genotypes=genotypes, groups=groups)
    calls = Calls(genotypes, 2).require_genotypes()
    codes = group_numbers(groups, calls.n, 2)
    members = np.eye(codes.max() + 1)[codes]

    def summed(block: Block) -> Floats:
        genotypes, missing = block.matrix(), block.missing()
        n = np.tile(members.sum(axis=0), (block.size, 1))
        if missing is not None:
            genotypes, n = genotypes - genotypes * missing, n - missing @ members
        counts, heterozygotes = genotypes @ members, (genotypes == 1) @ members
        usable = (n > 0).all(axis=1) & (n.mean(axis=1) > 1)
        n, counts, heterozygotes = n[usable], counts[usable], heterozygotes[usable]
        r, everyone = members.shape[1], n.sum(axis=1)
        mean_n, effective_n = everyone / r, (everyone - (n**2).sum(axis=1) / everyone) / (r - 1)
        p, h = counts.sum(axis=1) / (2 * everyone), heterozygotes.sum(axis=1) / everyone
        s2 = (n * (counts / (2 * n) - p[:, None]) ** 2).sum(axis=1) / ((r - 1) * mean_n)
        within = p * (1 - p) - (r - 1) / r * s2
        a = mean_n / effective_n * (s2 - (within - h / 4) / (mean_n - 1))
        b = mean_n / (mean_n - 1) * (within - (2 * mean_n - 1) / (4 * mean_n) * h)
        return np.array([a.sum(), (a + b + h / 2).sum()])

    return np.sum(list(calls.map(summed)), axis=0)
