"""What the permutation engine asks of a way to draw traits, and a wrapper for confounded genes."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.scores import Draws, Scores

_MATERIAL = 0.03  # of the scores' variance


class Sampler(Protocol):
    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        """The next `count` draws, after `done` earlier ones."""


@runtime_checkable
class Chain(Sampler, Protocol):
    """A sampler whose draws are states, one in each column, that can be moved a little."""

    def start(self, rng: np.random.Generator, count: int) -> NDArray[Any]: ...

    def moved(self, rng: np.random.Generator, states: Any, share: float) -> NDArray[Any]: ...

    def draws(self, states: Any) -> Draws: ...


def is_confounded(scores: Scores) -> bool:
    """Whether the covariates explain enough of the genotypes to narrow the scores' law."""
    gene, null = scores.gene, scores.null
    variance = null.variance[gene.people]
    means = gene.by_variant(variance[:, None])
    plain = gene.gram(variance) - means @ means.T / null.variance.sum()
    left, some = scores.covariance / null.dispersion, plain.diagonal() > 1e-9
    shares = [left.trace() / max(plain.trace(), 1e-9), (left.sum() + 1e-9) / (plain.sum() + 1e-9)]
    if some.any():
        shares.append(np.mean(left.diagonal()[some] / plain.diagonal()[some]))
    return bool(min(shares) < 1 - _MATERIAL - _overfit(null))


def _overfit(null: NullModel) -> float:
    """The share of any variance that the covariates explain by chance."""
    return (null.projector.shape[1] - 1) / max(np.count_nonzero(null.variance) - 1, 1)


class Projected:
    """Another chain's draws, with the covariates taken out of their residuals.

    The real residuals are orthogonal to the covariates, so drawn ones must be made so too, or a
    variant that the covariates explain adds noise to the null alone. The non-carriers' share of
    the covariates' scores is drawn from its normal limit, as two more bytes of state for each.
    """

    def __init__(self, inner: Chain, scores: Scores) -> None:
        null, people = scores.null, scores.gene.people
        self._inner, self._scores, self._size = inner, scores, len(people)
        self._projector = null.projector[people]
        covariates = self._projector / np.maximum(null.variance[people, None], 1e-300)
        rest = np.eye(covariates.shape[1]) - covariates.T @ self._projector
        # The non-carriers' residuals add up to minus the carriers'.
        intercept = null.projector.sum(axis=0)
        along = rest @ intercept
        slope = along / max(intercept @ along, 1e-9 * intercept @ intercept)
        self._covariates = covariates - slope
        sizes, axes = np.linalg.eigh(rest - np.outer(slope, along))
        # The fitted model has lost that share of its variance too, which must not count twice.
        self._scale = 1 / np.sqrt(max(1 - _overfit(null), 0.1))
        self._noise = axes * np.sqrt(null.dispersion * np.maximum(sizes, 0))

    def start(self, rng: np.random.Generator, count: int) -> NDArray[Any]:
        return np.vstack([self._inner.start(rng, count), self._bytes(rng, count)])

    def moved(self, rng: np.random.Generator, states: Any, share: float) -> NDArray[Any]:
        again = np.tile(rng.random((len(self._noise), states.shape[1])) < share, (2, 1))
        rest = np.where(again, self._bytes(rng, states.shape[1]), states[self._size :])
        return np.vstack([self._inner.moved(rng, states[: self._size], share), rest])

    def draws(self, states: Any) -> Draws:
        drawn = self._inner.draws(states[: self._size])
        high, low = np.split(states[self._size :].astype(np.float64), 2)
        normal = special.ndtri((256 * high + low + 0.5) / 256**2)
        fit = self._covariates.T @ drawn.residual + self._noise @ normal
        return Draws(
            self._scores, drawn.trait, self._scale * (drawn.residual - self._projector @ fit)
        )

    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        return self.draws(self.start(rng, count))

    def _bytes(self, rng: np.random.Generator, count: int) -> NDArray[np.uint8]:
        return rng.integers(256, size=(2 * len(self._noise), count), dtype=np.uint8)
