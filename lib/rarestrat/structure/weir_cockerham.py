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
    return np.sum(list(calls.map(lambda x: summed_components(group_counts(x, members)))), axis=0)


def group_counts(block: Block, members: Floats) -> Floats:
    """Calls, copies and heterozygotes, each as groups x variants. `members` is people x groups."""
    genotypes, missing = block.matrix(), block.missing()
    n = np.tile(members.sum(axis=0), (block.size, 1))
    if missing is not None:
        genotypes, n = genotypes - genotypes * missing, n - missing @ members
    return np.array([n.T, (genotypes @ members).T, ((genotypes == 1) @ members).T])


def summed_components(counts: Floats) -> Floats:
    """`variance_components`, from `group_counts`. Axes after the groups' are kept but the last."""
    n, copies, heterozygotes = counts
    usable = (n > 0).all(axis=0) & (n.mean(axis=0) > 1)
    n, r = np.where(usable, n, 2), len(n)
    everyone = n.sum(axis=0)
    mean_n, effective_n = everyone / r, (everyone - (n**2).sum(axis=0) / everyone) / (r - 1)
    p, h = copies.sum(axis=0) / (2 * everyone), heterozygotes.sum(axis=0) / everyone
    s2 = (n * (copies / (2 * n) - p) ** 2).sum(axis=0) / ((r - 1) * mean_n)
    within = p * (1 - p) - (r - 1) / r * s2
    a = mean_n / effective_n * (s2 - (within - h / 4) / (mean_n - 1))
    b = mean_n / (mean_n - 1) * (within - (2 * mean_n - 1) / (4 * mean_n) * h)
    return np.sum([a, a + b + h / 2], axis=-1, where=usable)
