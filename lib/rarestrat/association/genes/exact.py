"""Permutation P-values with no sampling, where the outcomes are few enough to add up."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat._compile import compiled
from rarestrat.association.genes.mixture import TINY
from rarestrat.association.genes.permutation import Estimate, block_size, is_hit
from rarestrat.association.genes.scores import Statistic
from rarestrat.association.genes.urn import Urn, count_law

Floats = NDArray[np.float64]

_MOST_OUTCOMES = 4096
_MOST_STEPS = 5e7


def convolved(statistic: Statistic, urn: Urn) -> Estimate | None:
    """For a burden of small whole numbers: the law of its sum over the cases."""
    burden, chances = statistic.burden, urn.scores.fitted
    if burden is None or burden.min() < 1 or (burden != burden.round()).any():
        return None
    several = burden > 1
    if several.sum() ** 2 * (burden - 1).sum() > _MOST_STEPS:
        return None
    singles = count_law(chances[~several], int(np.sum(~several)))
    joint = _joint_law(chances[several], burden[several].astype(np.int64) - 1)
    centre, gap = burden @ chances, abs(urn.scores.observed.score(burden)[0])
    slack = 1e-9 * max(gap, 1)
    low, high = math.floor(centre - gap + slack), math.ceil(centre + gap - slack)
    if high - low <= 1:
        return Estimate(1.0, "exact")
    return Estimate(max(min(_outside(singles, joint, urn.others, low, high), 1), TINY), "exact")


def enumerated(statistics: Sequence[Statistic], urn: Urn, positions: bool) -> list[Estimate] | None:
    """For any statistic: every way to share out cases among groups of interchangeable carriers."""
    gene, chances = urn.scores.gene, urn.scores.fitted
    labels = np.arange(len(gene.counts), dtype=float)
    if not positions and gene.weights is None and gene.imputed is None:
        # One person's private variant is as good as another's.
        labels[np.bincount(gene.variant) == 1] = -1
    keys = gene.row_keys(labels) + chances.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    if gene.imputed is not None:
        keys = np.arange(len(keys), dtype=np.uint64)
    _, first, group, sizes = np.unique(keys, True, True, True)
    if np.log(sizes + 1).sum() > math.log(_MOST_OUTCOMES) + 1e-9:
        return None
    cases = np.indices((sizes + 1).tolist()).reshape(len(sizes), -1)
    size, chance = sizes[:, None], chances[first, None]
    log_chances = special.xlogy(cases, chance) + special.xlog1py(size - cases, -chance)
    log_chances -= special.gammaln(cases + 1) + special.gammaln(size - cases + 1)
    log_chances = log_chances.sum(axis=0)
    weights = np.exp(log_chances - log_chances.max()) * urn.others[cases.sum(axis=0)]
    cases, weights = cases[:, weights > 0], weights[weights > 0] / weights.sum()
    rank = np.empty(len(group), np.int64)  # within one's group
    rank[np.argsort(group, kind="stable")] = np.arange(len(group)) - np.repeat(
        np.cumsum(sizes) - sizes, sizes
    )
    p_values, step = np.zeros(len(statistics)), block_size(statistics[0])
    for start in range(0, len(weights), step):
        some = slice(start, start + step)
        draws = urn.draws(np.ascontiguousarray(rank[:, None] < cases[group, some]).view(np.uint8))
        p_values += [weights[some] @ is_hit(each(draws), each.observed) for each in statistics]
    return [Estimate(max(min(p, 1.0), TINY), "exact") for p in p_values.tolist()]


@compiled
def _joint_law(chances: Floats, extras: NDArray[np.int64]) -> Floats:
    """The law of (cases, their burden beyond one each) among independent carriers."""
    law, reached = np.zeros((len(chances) + 1, extras.sum() + 1)), 0
    law[0, 0] = 1.0
    for carrier, chance in enumerate(chances):
        for cases in range(carrier, -1, -1):
            row, into = law[cases], law[cases + 1, extras[carrier] :]
            for extra in range(reached + 1):
                value = row[extra] if row[extra] > 1e-290 else 0.0  # subnormals are slow
                into[extra] += chance * value
                row[extra] = (1 - chance) * value
        reached += extras[carrier]
    return law


@compiled
def _outside(singles: Floats, joint: Floats, others: Floats, low: int, high: int) -> float:
    """The chance that the cases' burden is at most `low` or at least `high`."""
    size = len(singles)
    under, over, outside, total = np.zeros(size + 1), np.zeros(size + 1), 0.0, 0.0
    for cases in range(len(joint)):
        for k in range(size):
            under[k + 1] = under[k] + singles[k] * others[cases + k]
            over[size - 1 - k] = (
                over[size - k] + singles[size - 1 - k] * others[cases + size - 1 - k]
            )
        for extra in range(joint.shape[1]):
            base = cases + extra
            tails = under[min(max(low - base + 1, 0), size)] + over[min(max(high - base, 0), size)]
            outside += joint[cases, extra] * tails
            total += joint[cases, extra] * under[size]
    return outside / total
