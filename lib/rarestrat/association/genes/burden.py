"""Burden tests: is a weighted sum of each person's alleles correlated with the residuals?

The statistic is U^2 / V, with U = burden' r and V = r'r x the burden's sample variance.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rarestrat._compile import compiled
from rarestrat.association.genes.carriers import Untestable
from rarestrat.association.genes.mixture import TINY
from rarestrat.association.genes.scores import Draws, Scores, Statistic, inverse_sd

Floats = NDArray[np.float64]

_PROTECTIVE = 2.705543454095404  # the chi-square(1) value at P = 0.1


class _FixedBurden(Statistic):
    burden: Floats

    def __init__(self, scores: Scores, burden: Floats) -> None:
        super().__init__(scores)
        self.burden, squares = burden, burden @ burden
        self._spread = squares - burden.sum() ** 2 / scores.null.n
        if self._spread <= 1e-10 * squares:
            raise Untestable("everyone has the same burden")

    def __call__(self, draws: Draws) -> Floats:
        scale = (self.scores.null.n - 1) / self._spread / draws.residual_squares
        return scale * draws.score(self.burden) ** 2

    def asymptotic(self) -> float:
        """The efficient score test, because U^2 / V is no chi-square once there are covariates."""
        null, people = self.scores.null, self.scores.gene.people
        whole = self.burden**2 @ null.variance[people]
        variance = whole - np.sum((self.burden @ null.projector[people]) ** 2)
        if variance <= 1e-10 * whole:
            raise Untestable("the covariates explain the burden")
        score = self.scores.observed.score(self.burden)[0]
        return max(math.erfc(abs(score) / math.sqrt(2 * variance)), TINY)


class _AdaptiveBurden(Statistic):
    """Its weights are worked out again for every draw."""

    def __call__(self, draws: Draws) -> Floats:
        weights, spread = self._weights(draws), self.scores.spread
        ratios = _ratios(weights, spread @ weights, draws.variant_scores, spread.diagonal().copy())
        return (self.scores.null.n - 1) * ratios / draws.residual_squares

    def _weights(self, draws: Draws) -> Floats:
        raise NotImplementedError


class _ControlWeighted(_AdaptiveBurden):
    def _weights(self, draws: Draws) -> Floats:
        null, in_controls = self.scores.null, self.scores.gene.counts[:, None] - draws.cases
        return inverse_sd((in_controls + 1) / (2 * (null.n - null.n_cases) + 2), null.n)


class _Signed(_AdaptiveBurden):
    def _weights(self, draws: Draws) -> Floats:
        variance = self.scores.spread.diagonal()[:, None] / (self.scores.null.n - 1)
        limit = np.sqrt(_PROTECTIVE * variance * draws.residual_squares)
        signs = draws.variant_scores + limit
        return np.copysign(1, signs, out=signs)


def cast(scores: Scores, _: str) -> Statistic:
    """Whether a person carries any minor allele. A dosage under 1 counts in proportion."""
    return _FixedBurden(scores, np.minimum(scores.gene.by_carrier(scores.weights("flat")), 1))


def weighted_sum(scores: Scores, weighting: str) -> Statistic:
    if weighting == "control_maf":
        return _ControlWeighted(scores)
    return _FixedBurden(scores, scores.gene.by_carrier(scores.weights(weighting, pseudo_count=1)))


def adaptive_sum(scores: Scores, _: str) -> Statistic:
    """A variant counts as -1 if, on its own, it looks protective at P <= 0.1."""
    return _Signed(scores)


@compiled
def _ratios(weights: Floats, spread_weights: Floats, scores: Floats, variances: Floats) -> Floats:
    """Each draw's squared score over its burden's sum of squares; 0 if the burden is constant."""
    size, draws = weights.shape
    score, squares, scale = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    for variant in range(size):
        for draw in range(draws):
            weight = weights[variant, draw]
            score[draw] += weight * scores[variant, draw]
            squares[draw] += weight * spread_weights[variant, draw]
            scale[draw] += weight * weight * variances[variant]
    for draw in range(draws):
        score[draw] = score[draw] ** 2 / squares[draw] if squares[draw] > 1e-10 * scale[draw] else 0
    return score
