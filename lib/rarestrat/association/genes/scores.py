"""A gene set against a trait: each variant's score, for the real trait or for many drawn ones."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarestrat import _validate
from rarestrat._compile import compiled
from rarestrat.association.genes.carriers import Carriers, Untestable, summed_rows
from rarestrat.association.genes.null_model import NullModel

Floats = NDArray[np.float64]

WEIGHTINGS = ("flat", "beta", "maf", "control_maf", "custom")


class Scores:
    """What all the tests of one gene share."""

    def __init__(self, gene: Carriers, null: NullModel) -> None:
        self.gene, self.null = gene, null
        self.fitted = null.fitted[gene.people]

    @cached_property
    def observed(self) -> Draws:
        residual = self.null.residual[self.gene.people, None]
        return Draws(self, self.null.trait[self.gene.people, None], residual)

    @cached_property
    def expected(self) -> Floats:
        """Each variant's alleles that the null model expects in cases, as a column."""
        return self.gene.by_variant(self.fitted[:, None])

    @cached_property
    def covariance(self) -> Floats:
        """Of the variants' scores under the null model, allowing for the covariates."""
        gene, null = self.gene, self.null
        explained = gene.by_variant(null.projector[gene.people])
        whole = gene.gram(null.variance[gene.people])
        covariance = whole - explained @ explained.T
        empty = covariance.diagonal() <= 1e-10 * whole.diagonal()
        if empty.any():
            covariance[empty], covariance[:, empty] = 0, 0
        return null.dispersion * covariance

    @cached_property
    def spread(self) -> Floats:
        """The genotypes' sums of squares and products about their means."""
        counts = self.gene.counts
        return self.gene.gram(np.ones(len(self.fitted))) - np.outer(counts, counts / self.null.n)

    def weights(self, weighting: str, pseudo_count: int = 0) -> Floats:
        """Each variant's weight, for the weightings that do not depend on the trait."""
        counts, n = self.gene.counts, self.null.n
        if weighting == "custom":
            if self.gene.weights is None:
                raise ValueError("the weighting 'custom' needs a Gene with weights")
            if not self.gene.weights.any():
                raise Untestable("every variant has a weight of zero")
            _validate.number("the largest weight", np.abs(self.gene.weights).max(), 1e-20, 1e20)
            return self.gene.weights
        if weighting == "beta":
            return 25 * (1 - counts / (2 * n)) ** 24
        if weighting == "maf":
            return inverse_sd((counts + pseudo_count) / (2 * n + 2 * pseudo_count), n)
        return np.ones(len(counts))

    def positions(self, test: str) -> Floats:
        if self.gene.positions is None:
            raise ValueError(f"{test} needs the variants' positions")
        return self.gene.positions


class Draws:
    """The carriers' traits (rows) in several data sets (columns).

    Without `residual`, the null model stays as it was fitted to the real trait.
    """

    def __init__(
        self,
        scores: Scores,
        trait: NDArray[Any],
        residual: Floats | None = None,
        residual_squares: Floats | None = None,
    ) -> None:
        self._scores, self.trait, self._residual = scores, trait, residual
        self.residual_squares = (
            scores.null.residual_squares if residual_squares is None else residual_squares
        )

    @cached_property
    def residual(self) -> Floats:
        return (
            self.trait - self._scores.fitted[:, None] if self._residual is None else self._residual
        )

    @cached_property
    def cases(self) -> Floats:
        """Each variant's alleles in cases."""
        return self._scores.gene.by_variant(self.trait)

    @cached_property
    def variant_scores(self) -> Floats:
        """Genotypes' x residuals."""
        if self._residual is None:
            return self.cases - self._scores.expected
        return self._scores.gene.by_variant(self._residual)

    @cached_property
    def squared_scores(self) -> Floats:
        return self.variant_scores**2

    def score(self, burden: Floats) -> Floats:
        """Burden' x residuals, for a value in each carrier."""
        if self._residual is not None:
            return burden @ self._residual
        rows = np.arange(len(burden))
        total = summed_rows(rows * 0, rows, burden, self.trait, 1)[0]
        return total - burden @ self._scores.fitted


class Statistic:
    """A test of one gene. Calling it gives a value for each draw; large values are evidence."""

    uses_residuals = True
    # The burden of each carrier, if the statistic is just a two-sided test of its sum over cases.
    burden: Floats | None = None

    def __init__(self, scores: Scores) -> None:
        self.scores = scores

    def __call__(self, draws: Draws) -> Floats:
        raise NotImplementedError

    @cached_property
    def observed(self) -> float:
        return float(self(self.scores.observed)[0])

    def reported(self) -> float:
        """The statistic as its authors define it, where draws are ranked by a quicker one."""
        return self.observed

    def asymptotic(self) -> float:
        """The large-sample P-value, for the tests that have one."""
        raise NotImplementedError

    def against(self, alpha: float) -> float:
        """`asymptotic`, or any quicker number on the same side of `alpha`."""
        return self.asymptotic()


@compiled
def inverse_sd(frequency: Floats, n: int) -> Floats:
    return 1 / np.sqrt(n * frequency * (1 - frequency))
