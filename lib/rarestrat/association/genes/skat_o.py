"""SKAT-O: the best of eleven mixtures of SKAT and the burden test, allowing for the choice.

Q(rho) = (1 - rho) |U|^2 + rho (sum U)^2, and T is the least of their P-values. Given the burden's
standard score z, some Q(rho) passes its own T-quantile when |U|^2 passes the lowest of eleven
lines in z^2. The P-value is that chance integrated over z, so nothing is subtracted from 1.

R's `optimal.adj` approximates the quantiles by Liu's method and the law of |U|^2 by a rescaled
central one. We follow it while T is over 1e-5. Both approximations fail in the far tail, so below
1e-7 we use the exact quantiles and the exact noncentral law, and in between we fade from one to
the other.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.linalg import lapack

from rarestrat._compile import compiled
from rarestrat.association.genes.mixture import TINY, shifted_tails, tails
from rarestrat.association.genes.scores import Draws, Scores
from rarestrat.association.genes.skat import NEGLIGIBLE, Skat

Floats = NDArray[np.float64]

RHO = np.array([*np.arange(10) / 10, 0.999])
_FOLLOW_R, _EXACT = 1e-5, 1e-7
_FIRST_OFFSET, _OFFSET_STEP, _OFFSETS = -3.1, 0.2, 64
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(3)


class SkatO(Skat):
    """The reported statistic is T. Draws are ranked by Liu's approximation to it."""

    def __init__(self, scores: Scores, weighting: str) -> None:
        super().__init__(scores, weighting)
        self._matrix = self.covariance()
        size = len(self._matrix)
        # With the burden as its first axis the matrix is tridiagonal for every rho at once.
        bordered = np.ones((size + 1, size + 1))
        bordered[1:, 1:] = self._matrix
        _, diagonal, beside, *_ = lapack.dsytrd(bordered.T, lower=1, lwork=64 * size, overwrite_a=1)
        self._diagonal, self._beside = diagonal[1:], beside[1:]
        first, total = self._diagonal[0], self._diagonal.sum()
        # One variant, identical ones or a constant burden leave no choice to make.
        rest = total - first - (self._beside[0] ** 2 / first if size > 1 and first > 0 else 0)
        self._is_skat = min(first, rest) <= 1e-9 * total
        self._stretch = np.ones(1) if self._is_skat else 1 + size * RHO / (1 - RHO)
        self._rho = RHO[: len(self._stretch)]
        mean, second, fourth = _traces(self._diagonal, self._beside, self._stretch)
        self._mean, self._df = (1 - self._rho) * mean, second**2 / fourth
        self._scale = (1 - self._rho) * np.sqrt(second / self._df)

    def __call__(self, draws: Draws) -> Floats:
        if self._is_skat:
            return super().__call__(draws)
        return _highest_score(self._chi_squares(draws), self._df, self._normal_scores)

    def _chi_squares(self, draws: Draws) -> Floats:
        chi_squares = self.by_rho(draws)
        chi_squares *= 1 / self._scale[:, None]
        chi_squares += (self._df - self._mean / self._scale)[:, None]
        return chi_squares

    @cached_property
    def _spectra(self) -> Floats:
        first = self._diagonal[0]
        return (1 - self._rho[:, None]) * np.array(
            [self._eigenvalues(0, first * factor, math.sqrt(factor)) for factor in self._stretch]
        )

    @cached_property
    def _normal_scores(self) -> Floats:
        return _normal_scores(self._df)

    def by_rho(self, draws: Draws) -> Floats:
        weights, scores = self._weights[:, 0], draws.variant_scores
        parts = [super().__call__(draws), (weights @ scores) ** 2]
        return np.array([1 - self._rho, self._rho]).T @ np.array(parts)

    @cached_property
    def p_by_rho(self) -> Floats:
        return tails(self._spectra, self.by_rho(self.scores.observed)[:, 0].copy())

    def reported(self) -> float:
        return float(self.p_by_rho.min())

    def asymptotic(self) -> float:
        least = self.reported()
        if self._is_skat or least > 1 - 1e-9 or least < 1e-290:
            return least
        quantiles = self._mean + self._scale * (special.chdtri(self._df, least) - self._df)
        share = min(max(math.log(least / _EXACT) / math.log(_FOLLOW_R / _EXACT), 0), 1)
        log_p = 0.0
        for weight, method in ((share, self._as_r_does), (1 - share, self._exactly)):
            if weight:
                log_p += weight * math.log(max(method(quantiles), least))
        return min(max(math.exp(log_p), least), len(RHO) * least, 1.0)

    def against(self, alpha: float) -> float:
        """Liu's T is well within a factor of two of T, wherever a permutation test can reach."""
        observed = np.maximum(self._chi_squares(self.scores.observed)[:, 0], 0)
        if (rough := special.chdtrc(self._df, observed).min()) > max(2 * alpha, 0.01):
            return float(rough)
        least = self.reported()
        return self.asymptotic() if alpha / len(RHO) < least <= alpha else least

    def _eigenvalues(self, start: int, corner: float, factor: float) -> Floats:
        """Of the tridiagonal matrix from row `start`, with a new corner and a scaled neighbour."""
        diagonal, beside = self._diagonal[start:].copy(), self._beside[start:].copy()
        diagonal[0] = corner
        if len(beside):
            beside[0] *= factor
            diagonal = lapack.dsterf(diagonal, beside, overwrite_d=1, overwrite_e=1)[0]
        return np.maximum(diagonal, 0)

    def _as_r_does(self, quantiles: Floats) -> float:
        first, second = self._diagonal[:2]
        along = self._beside[0] ** 2 / first  # of the other scores' variance, what follows z
        weights = self._eigenvalues(1, second - along, 1)
        mean, variance = weights.sum(), 2 * weights @ weights
        shrink = math.sqrt(variance / (variance + 4 * along * (second - along)))
        heights = mean + (quantiles / (1 - RHO) - mean) * shrink
        slopes = (first + along + self._burden_slopes()) * shrink
        squares, limits, widths, beyond = _nodes(heights, slopes, 2.5 * math.sqrt(variance), 1.0)
        return widths @ shifted_tails(weights, 0 * weights, 0 * squares, limits) + beyond

    def _exactly(self, quantiles: Floats) -> float:
        for _ in range(6):  # Newton's method on the log of the tail
            log_tail = np.log(tails(self._spectra, quantiles))
            slope = (np.log(tails(self._spectra, quantiles * 0.999)) - log_tail) / 0.001
            step = (log_tail - math.log(self.reported())) / np.maximum(slope, TINY)
            quantiles = quantiles * (1 + step.clip(-0.5, 1))
        along = self._matrix.sum(axis=1) / math.sqrt(self._matrix.sum())
        weights, axes = np.linalg.eigh(self._matrix - np.outer(along, along))
        weights[weights < NEGLIGIBLE * weights[-1]] = 0
        shifts, slopes = (along @ axes) ** 2, self._burden_slopes()
        # The shift along the burden's own axis is certain, so it belongs to the lines.
        slopes, shifts = slopes + shifts[weights == 0].sum(), shifts * (weights > 0)
        step = math.sqrt(2 * weights @ weights)
        squares, limits, widths, beyond = _nodes(quantiles / (1 - RHO), slopes, step, 0.25)
        return widths @ shifted_tails(weights, shifts, squares, limits) + beyond

    def _burden_slopes(self) -> Floats:
        return len(self._matrix) * self._diagonal[0] * RHO / (1 - RHO)


@compiled
def _traces(diagonal: Floats, beside: Floats, stretches: Floats) -> Floats:
    """Of the first, second and fourth powers of the matrix, with its first axis stretched."""
    traces, d, b = (
        np.zeros((3, len(stretches))),
        np.append(diagonal, 0.0),
        np.zeros(len(beside) + 2),
    )
    b[1:-1] = beside**2
    corner, neighbour = d[0], b[1]
    for k, stretch in enumerate(stretches):
        d[0], b[1] = corner * stretch, neighbour * stretch
        for row in range(len(diagonal)):
            square = d[row] ** 2 + b[row] + b[row + 1]
            traces[0, k] += d[row]
            traces[1, k] += square
            traces[2, k] += square**2 + 2 * b[row + 1] * ((d[row] + d[row + 1]) ** 2 + b[row])
    return traces


@compiled
def _nodes(
    heights: Floats, slopes: Floats, limit_step: float, z_step: float
) -> tuple[Floats, Floats, Floats, float]:
    """A quadrature over z along the lowest of the lines height - slope x z^2, until it is zero.

    It gives z^2, the line and the weight at each node, and the chance that |z| is past the end.
    """
    most = 200
    squares, limits = np.empty(most * len(_NODES) * 11), np.empty(most * len(_NODES) * 11)
    widths, count = np.empty(len(squares)), 0
    line, start = int(np.argmin(heights)), 0.0
    while line >= 0 and heights[line] > 0:
        stop, following = heights[line] / slopes[line], -1
        for steeper in range(line + 1, len(slopes)):
            crossing = (heights[steeper] - heights[line]) / (slopes[steeper] - slopes[line])
            if crossing <= stop:
                stop, following = crossing, steeper
        stop = max(stop, start)
        low, high = math.sqrt(start), math.sqrt(stop)
        needed = max((high - low) / z_step, slopes[line] * (stop - start) / limit_step)
        pieces = math.ceil(min(needed, most))
        for piece in range(pieces):
            half = (high - low) / pieces / 2
            for node in range(len(_NODES)):
                square = (low + half * (2 * piece + 1 + _NODES[node])) ** 2
                squares[count], limits[count] = square, heights[line] - slopes[line] * square
                widths[count] = half * _NODE_WEIGHTS[node] * math.exp(-square / 2)
                count += 1
        line, start = following, stop
    beyond = math.erfc(math.sqrt(start / 2))
    return squares[:count], limits[:count], widths[:count] * math.sqrt(2 / math.pi), beyond


@compiled
def _normal_scores(df: Floats) -> Floats:
    """For each df, the saddlepoint normal score of the chi-square (sqrt(df) + each offset)^2."""
    scores = np.empty((len(df), _OFFSETS))
    for k in range(len(df)):
        for place in range(_OFFSETS):
            # The grid never falls on the mean, where the formula is 0 / 0.
            offset = _FIRST_OFFSET + place * _OFFSET_STEP
            excess = max(1 + offset / math.sqrt(df[k]), 0.01) ** 2 - 1
            root = math.copysign(math.sqrt(df[k] * (excess - math.log1p(excess))), excess)
            scores[k, place] = root + math.log(math.sqrt(df[k] / 2) * excess / root) / root
    return scores


@compiled
def _highest_score(chi_squares: Floats, df: Floats, scores: Floats) -> Floats:
    """Each draw's highest normal score over rho, read from the table and extended beyond it."""
    highest = np.full(chi_squares.shape[1], -np.inf)
    for k in range(len(df)):
        row, table, start = chi_squares[k], scores[k], math.sqrt(df[k]) + _FIRST_OFFSET
        for draw in range(len(highest)):
            place = (math.sqrt(max(row[draw], 0.0)) - start) * (1 / _OFFSET_STEP)
            place = place if place > 0 else 0.0  # even a NaN must stay inside the table
            below = np.uint32(min(place, _OFFSETS - 2))
            low, high = table[below], table[below + np.uint32(1)]
            highest[draw] = max(highest[draw], low + (place - below) * (high - low))
    return highest
