"""KBAC, two-sided: each distinct row of genotypes counts by how unusually many cases hold it."""

import math

import numpy as np
from numpy.typing import NDArray

from rarestrat._compile import compiled
from rarestrat.association.genes.carriers import Untestable, summed_rows
from rarestrat.association.genes.scores import Draws, Scores, Statistic

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Kbac(Statistic):
    """Rows need whole calls: a dosage is rounded, and a missing call is drawn at its frequency."""

    uses_residuals = False

    def __init__(self, scores: Scores, weighting: str) -> None:
        super().__init__(scores)
        gene, null = scores.gene, scores.null
        calls = gene.dosage.round()
        if gene.imputed is not None:
            # Variants are known by their carriers, so that the order of the columns plays no part.
            marks = np.bincount(gene.variant, np.sqrt(gene.carrier + 2) * gene.dosage).round(6)
            order = np.lexsort((marks[gene.variant], gene.carrier))
            missing = order[gene.imputed[order]]
            calls[missing] = np.random.default_rng([len(calls), len(missing)]).binomial(
                2, gene.dosage[missing] / 2
            )
        keys = gene.row_keys(np.arange(len(gene.counts), dtype=float), calls)
        self._members = np.flatnonzero(keys)
        if not len(self._members):
            raise Untestable("no dosage rounds to a minor allele")
        _, self._row, sizes = np.unique(
            keys[self._members], return_inverse=True, return_counts=True
        )
        self._starts, self._terms = _terms(sizes, null.n, null.n_cases)

    def __call__(self, draws: Draws) -> Floats:
        ones = np.ones(len(self._row))
        cases = summed_rows(self._row, self._members, ones, draws.trait, len(self._starts))
        return _larger_side(cases, self._starts, self._terms)


@compiled
def _terms(sizes: Integers, n: int, n_cases: int) -> tuple[Integers, Floats]:
    """For each row and each number of cases in it, its terms for cases and for controls."""
    starts = np.cumsum(sizes + 1) - sizes - 1
    terms = np.zeros((starts[-1] + sizes[-1] + 1, 2))
    n_controls = n - n_cases
    for row, size in enumerate(sizes):
        fewest, most = max(0, size - n_controls), min(size, n_cases)
        log_chance = _log_choose(n_cases, fewest) + _log_choose(n_controls, size - fewest)
        log_chance -= _log_choose(n, size)
        below = 0.0
        for k in range(fewest, most + 1):
            chance, excess = math.exp(log_chance), k / n_cases - (size - k) / n_controls
            terms[starts[row] + k, 0] = (below + chance) * excess
            terms[starts[row] + k, 1] = (below - 1) * excess
            below += chance
            if k < most:
                log_chance += math.log(
                    (n_cases - k) * (size - k) / (k + 1) / (n_controls - size + k + 1)
                )
    return starts, terms


@compiled
def _log_choose(n: int, k: int) -> float:
    total = 0.0  # term by term: the log-gamma of a large n would cost digits, and with them ties
    for step in range(min(k, n - k)):
        total += math.log((n - step) / (step + 1))
    return total


@compiled
def _larger_side(cases: Floats, starts: Integers, terms: Floats) -> Floats:
    sides = np.zeros((cases.shape[1], 2))
    for row in range(len(starts)):
        for draw in range(len(sides)):
            at = np.uint64(starts[row] + np.int64(cases[row, draw]))
            sides[draw, 0] += terms[at, 0]
            sides[draw, 1] += terms[at, 1]
    larger = np.empty(len(sides))
    for draw in range(len(sides)):
        larger[draw] = max(sides[draw, 0], sides[draw, 1])
    return larger
