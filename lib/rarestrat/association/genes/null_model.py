"""The trait, and its regression on the covariates: what every gene of a study shares."""

import uuid

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from rarestrat import _validate
from rarestrat._status import from_words, recoded
from rarestrat.association.design import checked_people, null_design

Floats = NDArray[np.float64]

_CERTAIN = 1e-9  # a fitted probability this near to 0 or 1 is on its way there


class NullModel:
    """Logistic for cases and controls, and linear for any other trait.

    Where the covariates single out a group of controls only, or of cases only, the fit takes its
    limit: that group's `fitted` values are 0 or 1, and it carries no information.
    """

    def __init__(self, status: ArrayLike, covariates: ArrayLike | None = None) -> None:
        _validate.same_order(status=status, covariates=covariates)
        if np.ndim(status) == 0:
            raise ValueError(f"status must hold a value for each individual; got {status!r}")
        self.n_given = len(status)  # type: ignore[arg-type]
        y, extra = checked_people("status", from_words(status), covariates, self.n_given)
        y, self.binary = recoded(y)
        people = ~np.isnan(y) & ~np.isnan(extra).any(axis=1)
        self.trait, self.n = y[people], int(people.sum())
        self.place = np.where(people, np.cumsum(people) - 1, -1)  # among those analysed
        self.n_cases = int(self.trait.sum()) if self.binary else 0
        if self.binary and self.n_cases in (0, self.n):
            raise ValueError(
                f"status has a single class among the {self.n:,} people analysed; "
                "a test needs both cases and controls"
            )
        design = null_design(y, extra, self.n_given, may_fit_fully=self.binary)
        self.basis, self.adjusted = design.basis, design.basis.shape[1] > 1

        if not self.binary:
            self.fitted = self.trait - design.residual
        elif self.adjusted:
            self.fitted = logistic_fits(self.basis, self.trait[:, None])[:, 0]
        else:
            self.fitted = np.full(self.n, self.n_cases / self.n)
        self.residual = self.trait - self.fitted
        self.residual_squares = float(self.residual @ self.residual)
        self.dispersion = 1.0 if self.binary else self.residual_squares / (design.df + 1)
        self.variance = self.fitted * (1 - self.fitted) if self.binary else np.ones(self.n)
        self.identifiable = bool(self.variance.any())
        # Scores G'r have the covariance G' diag(variance) G - (G' projector) (G' projector)'.
        root = np.sqrt(self.variance)[:, None]
        directions, sizes, _ = np.linalg.svd(root * self.basis, full_matrices=False)
        self.projector = np.ascontiguousarray(root * directions[:, sizes > 1e-7 * sizes[0]])

        # Copies in other processes must find what was cached for the same model.
        self._identity = uuid.uuid4()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NullModel) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def looks_normal(self) -> bool:
        """Whether the residuals pass the Jarque-Bera test at 0.1%."""
        z = self.residual / self.residual.std()
        return bool(self.n * (np.mean(z**3) ** 2 / 6 + (np.mean(z**4) - 3) ** 2 / 24) < 13.8)


def logistic_fits(basis: Floats, statuses: Floats) -> Floats:
    """Fitted probabilities for each column of `statuses`, by Newton's method."""
    width = basis.shape[1]
    pairs = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1).T
    share = statuses.mean(axis=0)
    # The first step has one Hessian for all, because the basis is orthonormal.
    linear = special.logit(share) + basis @ (basis.T @ (statuses - share)) / (share * (1 - share))
    step, before = linear - special.logit(share), np.full(len(share), np.inf)
    for _ in range(200):
        odds = np.exp(-np.abs(linear))
        loss = np.sum(np.log1p(odds) + np.maximum(linear, 0) - statuses * linear, axis=0)
        if (overshot := loss > before + 1e-9).any():
            step[:, overshot] /= 2
            linear[:, overshot] -= step[:, overshot]
            continue
        fitted = np.where(linear > 0, 1, odds) / (1 + odds)
        gradient = (basis.T @ (statuses - fitted)).T
        hessian = (pairs @ (odds / (1 + odds) ** 2)).T.reshape(-1, width, width)
        change = np.linalg.solve(hessian + 1e-15 * np.eye(width), gradient[:, :, None])[:, :, 0]
        step, before = basis @ change.T, loss
        if np.vecdot(gradient, change).max() < _CERTAIN / 10:
            fitted += fitted * (1 - fitted) * step  # what is left of the step is linear
            break
        linear += step
    return np.where(np.abs(fitted - statuses) < _CERTAIN, statuses, fitted)
