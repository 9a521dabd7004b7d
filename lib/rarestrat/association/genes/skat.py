"""SKAT and PODKAT: half the squared length of the weighted, or smoothed, scores."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from rarestrat.association.genes.carriers import Untestable
from rarestrat.association.genes.mixture import tails
from rarestrat.association.genes.scores import Draws, Scores, Statistic

Floats = NDArray[np.float64]

PODKAT_RADIUS = 1000  # base pairs
NEGLIGIBLE = 1e-11  # an eigenvalue, relative to the largest


class Skat(Statistic):
    def __init__(self, scores: Scores, weighting: str) -> None:
        super().__init__(scores)
        self._weights = scores.weights(weighting)[:, None] / np.sqrt(2 * scores.null.dispersion)

    def __call__(self, draws: Draws) -> Floats:
        return self._weights[:, 0] ** 2 @ draws.squared_scores

    def transformed(self, rows: Floats) -> Floats:
        return self._weights * rows

    def covariance(self) -> Floats:
        """Of the transformed scores. Its eigenvalues weight the null's chi-squares."""
        covariance = self.transformed(self.transformed(self.scores.covariance).T)
        if not covariance.trace() > 0:
            raise Untestable("the covariates explain every variant")
        return covariance

    def asymptotic(self) -> float:
        weights = lapack.dsyev(self.covariance().T, compute_v=0, lwork=64 * len(self._weights))[0]
        weights = weights[weights > NEGLIGIBLE * weights[-1]]
        return float(tails(weights[None], np.array([self.observed]))[0])


class Podkat(Skat):
    """Weighted scores are spread over their neighbours, by a triangle of the radius."""

    def __init__(self, scores: Scores, weighting: str) -> None:
        super().__init__(scores, weighting)
        positions = scores.positions("podkat")
        nearness = np.maximum(1 - np.abs(positions[:, None] - positions) / PODKAT_RADIUS, 0)
        self._smoother = nearness * self._weights.T

    def __call__(self, draws: Draws) -> Floats:
        smoothed = self.transformed(draws.variant_scores)
        return np.einsum("jd,jd->d", smoothed, smoothed)

    def transformed(self, rows: Floats) -> Floats:
        return self._smoother @ rows
