"""The slope of a trait on each variant, by least squares or in a linear mixed model.

A fit has four rows and a column for each variant: the slope, its standard error, the log of its
P-value, and the variant's sum of squares that the adjustment leaves. All are NaN if it leaves none.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from rarestrat._block import Block
from rarestrat.association.design import EXPLAINED, Design
from rarestrat.association.noncentral_t import log_p_value

Floats = NDArray[np.float64]

# The ratio of genetic to residual variance runs from 1e-5 to 1e5, as in EMMA and GEMMA.
_REACH = 3  # grid points on each side of a peak that are interpolated
_STEP = np.log(1e5) / 23
_LOG_RATIOS = _STEP * np.arange(-23 - _REACH, 24 + _REACH)
_WINDOW = np.arange(-_REACH, _REACH + 1)
_TO_POLYNOMIAL = np.linalg.inv(np.vander(_WINDOW, increasing=True)).T


class LeastSquares:
    """The columns of `random` have random coefficients, each with the variance of the noise."""

    def __init__(self, design: Design, random: Floats | None = None) -> None:
        residual, basis = design.residual, design.basis[:, 1:]
        if random is not None and random.size:
            random = random - design.basis @ (design.basis.T @ random)
            root = np.linalg.cholesky(random.T @ random + np.eye(random.shape[1]))
            shrunk = linalg.solve_triangular(root, random.T, lower=True).T
            residual, basis = residual - shrunk @ (shrunk.T @ residual), np.hstack([basis, shrunk])
        columns = np.column_stack([residual, basis])
        count = columns.shape[1]
        self._columns = np.pad(columns, [(0, 0), (0, -count % 4 * (count > 2))])  # whole vectors
        self._total, self._df = design.residual @ residual, design.df
        self.width = 16 + self._columns.shape[1]

    def fit(self, block: Block) -> Floats:
        products = block.times(self._columns)
        left = block.spread - np.vecdot(products[:, 1:], products[:, 1:])
        left[~(left > EXPLAINED * block.squares)] = np.nan
        slope, rest = _solved(products[:, 0], left, self._total)
        se = np.sqrt(rest / left / self._df)
        return np.array([slope, se, log_p_value(slope / se, self._df), left])


class MixedModel:
    """Trait = covariates + variant + N(0, ratio x kinship + identity) x residual variance.

    In the kinship's eigenvectors this is weighted least squares. Every variant is fitted at each
    ratio of a grid by a few matrix products, and its restricted likelihood (REML) is maximised
    by interpolation. With `each_variant=False`, all share the ratio of the model without any.

    The test compares the likelihoods of the trait's contrasts with and without the variant, each
    at its own best ratio. It is put on the t scale, where it is exact if the ratio does not move.
    """

    def __init__(self, design: Design, spectrum: tuple[Floats, Floats], each_variant: bool) -> None:
        values, vectors = spectrum
        if values[0] <= 0 or values[-1] < -0.05 * values[0]:
            raise ValueError(
                "kinship must be positive semi-definite and not all zero; "
                f"its eigenvalues run from {values[-1]:.3g} to {values[0]:.3g}"
            )
        self._values = np.maximum(values, 0) / np.maximum(values, 0).mean()
        self._df, self._ordinary = design.df, LeastSquares(design)
        self._scale = np.linalg.norm(design.residual)
        self._basis = vectors.T @ design.basis
        self._trait = vectors.T @ design.residual / self._scale
        # Single precision halves the time. Taking the covariates out first keeps its error,
        # about 1e-6, relative to what is left of a variant.
        self._rotation = (vectors - design.basis @ self._basis.T).astype(np.float32)
        self._prepare(_LOG_RATIOS)
        deviance = self._deviance(np.log(self._totals))[None]
        self._null_deviance, null_ratio = _at_minimum(deviance, deviance, _LOG_RATIOS[None])
        self.null_variances = np.exp(null_ratio) * self._values  # along each eigenvector
        if not each_variant:
            self._prepare(null_ratio)
            self._null_deviance = self._deviance(np.log(self._totals))
        self.width = len(values) + 4 * self._probes.shape[1]

    def fit(self, block: Block) -> Floats:
        testable = ~np.isnan(self._ordinary.fit(block)[1])
        rotated = block.times(self._rotation)[testable]
        products = (rotated @ self._probes).astype(np.float64)
        products = products.reshape(len(rotated), self._basis.shape[1] + 1, len(self._totals))
        weighted = np.square(rotated, out=rotated) @ self._weights
        left = np.maximum(weighted - np.sum(products[:, 1:] ** 2, axis=1), 1e-7 * weighted)
        slope, rest = _solved(products[:, 0], left, self._totals)
        log_left, log_rest = np.log(left), np.log(rest)
        deviance = self._deviance(log_rest)
        restricted = deviance + log_left - log_rest
        slope, log_left, log_rest = _at_minimum(restricted, slope, log_left, log_rest)
        (least,) = _at_minimum(deviance, deviance)
        gain = np.maximum(self._null_deviance - least, 0) / (self._df + 1)
        se = np.sqrt(np.exp(log_rest - log_left) / self._df)
        log_p = log_p_value(np.sqrt(self._df * np.expm1(gain)), self._df)
        fit = np.full((4, block.size), np.nan)
        fit[:, testable] = slope * self._scale, se * self._scale, log_p, np.exp(log_left)
        return fit

    def _deviance(self, log_rest: Floats) -> Floats:
        return self._log_determinants + (self._df + 1) * log_rest

    def _prepare(self, log_ratios: Floats) -> None:
        """Fit the model without any variant at each ratio."""
        weights = 1 / (1 + np.exp(log_ratios)[:, None] * self._values)
        root = np.sqrt(weights)[:, :, None]
        basis, triangle = np.linalg.qr(root * self._basis)
        trait = root * self._trait[:, None]
        residual = trait - basis @ (basis.mT @ trait)
        self._totals = np.sum(residual**2, axis=(1, 2))
        pivots = np.abs(triangle.diagonal(axis1=1, axis2=2))
        self._log_determinants = 2 * np.log(pivots).sum(axis=1) - np.log(weights).sum(axis=1)
        probes = root * np.concatenate([residual, basis], axis=2)  # ratio x person x column
        self._probes = probes.transpose(1, 2, 0).reshape(len(self._values), -1).astype(np.float32)
        self._weights = weights.T.astype(np.float32)


def _solved(product: Floats, left: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The slope, and the residual sum of squares."""
    slope = product / left
    return slope, np.maximum(total - slope * product, 1e-16 * total)


def _at_minimum(deviance: Floats, *curves: Floats) -> list[Floats]:
    """Each curve's value where `deviance` is least. Rows are variants, and columns the grid."""
    if deviance.shape[1] == 1:
        return [curve[:, 0] for curve in curves]
    last = deviance.shape[1] - _REACH - 1
    best = _REACH + deviance[:, _REACH : last + 1].argmin(axis=1)

    def polynomial(curve: Floats) -> Floats:
        return (np.take_along_axis(curve, best[:, None] + _WINDOW, axis=1) @ _TO_POLYNOMIAL).T

    polyval, polyder = np.polynomial.polynomial.polyval, np.polynomial.polynomial.polyder
    first = polyder(polynomial(deviance))
    second = polyder(first)
    low, high, x = -1.0 * (best > _REACH), 1.0 * (best < last), np.zeros(len(best))
    for _ in range(3):
        bend = polyval(x, second, tensor=False)
        step = polyval(x, first, tensor=False) / np.where(bend > 0, bend, np.inf)
        x = np.clip(x - step, low, high)
    return [np.asarray(polyval(x, polynomial(curve), tensor=False), float) for curve in curves]
