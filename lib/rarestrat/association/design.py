"""Who is analysed, and the null regression of their trait on their covariates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate

Floats = NDArray[np.float64]

# A variable with less than this share of its variance left counts as fully explained.
EXPLAINED = 1e-10


@dataclass(frozen=True, eq=False)
class Design:
    people: NDArray[np.bool_]  # those with a trait value and every covariate
    basis: Floats  # analysed people x orthonormal columns; the first is the intercept
    residual: Floats  # the trait, less its fit on the basis

    @property
    def df(self) -> int:
        """The degrees of freedom that are left once a variant is fitted too."""
        return len(self.basis) - self.basis.shape[1] - 1

    def adjusted(self, covariates: Floats, name: str, may_fit_fully: bool = False) -> Design:
        """Add covariates, one row for each analysed person. Redundant ones change nothing."""
        basis = np.column_stack([self.basis, new_directions(self.basis, covariates)])
        residual = self.residual - basis @ (basis.T @ self.residual)
        design = Design(self.people, basis, residual)
        if design.df < 1:
            raise ValueError(
                f"{len(basis):,} people are too few for {covariates.shape[1]} {name}; "
                f"the most that leaves a test is {self.df - 1}"
            )
        if not may_fit_fully and residual @ residual <= EXPLAINED * (self.residual @ self.residual):
            raise ValueError(f"the {name} explain the trait fully, so nothing is left to test")
        return design


def null_design(
    trait: ArrayLike, covariates: ArrayLike | None, n: int, may_fit_fully: bool = False
) -> Design:
    """Check the trait and the covariates of `n` people. Anyone with a NaN is dropped."""
    y, extra = checked_people("trait", trait, covariates, n)
    people = ~np.isnan(y) & ~np.isnan(extra).any(axis=1)
    y, count = y[people], int(people.sum())
    if count < 3:
        raise ValueError(f"a test needs 3 people with a trait and all covariates; got {count}")
    if y.min() == y.max():
        raise ValueError(f"the trait is constant: it is {y[0]:g} in all {count:,} people analysed")
    design = Design(people, np.full((count, 1), count**-0.5), y - y.mean())
    return design.adjusted(extra[people], "covariates", may_fit_fully) if extra.size else design


def checked_people(
    name: str, trait: ArrayLike, covariates: ArrayLike | None, n: int
) -> tuple[Floats, Floats]:
    """The trait as a vector and the covariates as a matrix, with NaN for missing values."""
    y = _rows(name, trait, n)
    if y.shape[1] != 1:
        raise ValueError(f"{name} must hold one value for each individual; got shape {y.shape}")
    return y[:, 0], np.empty((n, 0)) if covariates is None else _rows("covariates", covariates, n)


def new_directions(basis: Floats, covariates: Floats) -> Floats:
    """Orthonormal columns for what the covariates add to `basis`, which holds the intercept."""
    centred = covariates - covariates.mean(axis=0)
    centred = centred[:, np.ptp(covariates, axis=0) > 0]
    unit = centred / np.linalg.norm(centred, axis=0)
    directions, sizes, _ = np.linalg.svd(unit - basis @ (basis.T @ unit), full_matrices=False)
    return directions[:, sizes**2 > EXPLAINED**1.5]


def _rows(name: str, values: ArrayLike, n: int) -> Floats:
    array = _validate.numeric_array(name, values)
    if array.ndim not in (1, 2) or len(array) != n:
        raise ValueError(
            f"{name} must have a row for each of the {n:,} individuals; got shape {array.shape}"
        )
    if np.isinf(array).any():
        raise ValueError(f"{name} is infinite for individual {np.argwhere(np.isinf(array))[0, 0]}")
    return array[:, None] if array.ndim == 1 else array
