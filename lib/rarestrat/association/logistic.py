"""The score test of each variant for cases and controls, with a saddlepoint tail.

The normal tail is far too light for a rare variant when cases are few. The saddlepoint follows
Dey et al. (2017): carriers enter exactly, and everyone else through a normal term. Whole genotypes
get Daniels's second continuity correction. Random effects are fitted as in GMMAT.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat._block import Block, Indices
from rarestrat._compile import compiled
from rarestrat.association.design import EXPLAINED, Design
from rarestrat.association.genes.null_model import logistic_fits

Floats = NDArray[np.float64]

_CENTRAL = 0.1  # within so many standard deviations the saddlepoint formula is 0 / 0


class Logistic:
    """`random` is as for `LeastSquares`. Slopes are one Newton step from zero, in log odds."""

    def __init__(self, design: Design, status: Floats, random: Floats | None = None) -> None:
        fitted, fixed = logistic_fits(design.basis, status[:, None])[:, 0], design.basis.shape[1]
        if (fitted == status).all():
            raise ValueError("not identifiable: the covariates separate cases from controls")
        self._flat = status.var()
        columns = design.basis
        if random is not None and random.size:
            columns = np.column_stack([columns, random / np.sqrt(self._flat)])
        penalty = 1.0 * (np.arange(columns.shape[1]) >= fixed)
        effects, linear = np.zeros(len(penalty)), special.logit(fitted)
        for _ in range(50):
            variance = fitted * (1 - fitted)
            weighted = np.sqrt(variance)[:, None] * columns
            sizes, axes = np.linalg.eigh(weighted.T @ weighted + np.diag(penalty))
            root = axes[:, sizes > 1e-12] / np.sqrt(sizes[sizes > 1e-12])
            gradient = root.T @ (columns.T @ (status - fitted) - penalty * effects)
            if not penalty.any() or gradient @ gradient < 1e-6:
                break
            step = root @ gradient
            step /= max(np.abs(columns @ step)[variance > 0].max() / 2, 1)
            effects, linear = effects + step, linear + columns @ step
            fitted = special.expit(linear)
        self._fitted, self._variance = fitted, variance
        self._whitened = columns @ root
        self._columns = np.column_stack([status - fitted, variance[:, None] * self._whitened])
        self._random = np.ascontiguousarray(root[fixed:].T)
        self.width = 16 + 2 * self._columns.shape[1]

    def fit(self, block: Block) -> Floats:
        products = block.times(self._columns)
        score, explained = products[:, 0], np.ascontiguousarray(products[:, 1:])
        whole = block.matrix().power(2) @ self._variance
        left = whole - np.vecdot(explained, explained)
        left[~(left > EXPLAINED * block.squares) | ~block.varies] = np.nan
        independent = left - np.sum((explained @ self._random) ** 2, axis=1)
        carriers = (block.starts, block.people, block.values)
        log_p = _log_p_values(
            *carriers, self._fitted, self._whitened, explained, score, left, independent
        )
        return np.array([score / left, left**-0.5, log_p, left / self._flat])


@compiled
def _log_p_values(
    starts: Indices,
    people: Indices,
    values: Floats,
    fitted: Floats,
    whitened: Floats,
    explained: Floats,
    score: Floats,
    variance: Floats,
    independent: Floats,
) -> Floats:
    """`independent` is the score's variance given the random effects; the score is scaled to it."""
    log_p = np.full(len(score), np.nan)
    for variant in range(len(score)):
        if np.isnan(variance[variant]):
            continue
        who = people[starts[variant] : starts[variant + 1]]
        adjusted, chances = values[starts[variant] : starts[variant + 1]].copy(), fitted[who]
        is_whole, rest = True, independent[variant]
        for k in range(len(who)):
            is_whole &= adjusted[k] == np.floor(adjusted[k])
            for column in range(whitened.shape[1]):
                adjusted[k] -= whitened[who[k], column] * explained[variant, column]
            rest -= adjusted[k] ** 2 * chances[k] * (1 - chances[k])
        near = far = abs(score[variant])
        if is_whole:  # the first count that is as far out on the other side
            near, far = near - 0.5, math.ceil(2 * near - 1e-9) - near - 0.5
        scale = math.sqrt(independent[variant] / variance[variant])
        adjusted *= math.copysign(1, score[variant])
        rest = max(rest, 1e-9 * independent[variant])
        one = _log_tail(adjusted, chances, rest, scale * near, is_whole)
        other = _log_tail(-adjusted, chances, rest, scale * far, is_whole)
        log_p[variant] = min(np.logaddexp(one, other), 0)
    return log_p


@compiled
def _log_tail(weights: Floats, chances: Floats, rest: float, score: float, is_whole: bool) -> float:
    """log P(sum of weights x (Bernoulli - chances) + N(0, rest) > score)."""
    variance, most = rest, 0.0
    for k in range(len(weights)):
        variance += weights[k] ** 2 * chances[k] * (1 - chances[k])
        if 0 < chances[k] < 1:
            most += max(weights[k] * (1 - chances[k]), -weights[k] * chances[k])
    z = score / math.sqrt(variance)
    if z > _CENTRAL:
        low, high, t = 0.0, np.inf, min(score / variance, 1 / max(np.abs(weights).max(), 1e-9))
        if score > most:
            t = (score - most) / rest
        for _ in range(200):
            cumulant, slope, bend = rest * t * t / 2, rest * t - score, rest
            for k in range(len(weights)):
                if 0 < chances[k] < 1:
                    x, p = weights[k] * t, chances[k]
                    small = math.exp(-abs(x))
                    case, control = (p, (1 - p) * small) if x > 0 else (p * small, 1 - p)
                    tilted = case / (case + control)
                    cumulant += math.log(case + control) + max(x, 0) - x * p
                    slope += weights[k] * (tilted - p)
                    bend += weights[k] ** 2 * tilted * (1 - tilted)
            if slope**2 < 1e-8 * bend:
                break
            low, high = (low, t) if slope > 0 else (t, high)
            t = min(t - slope / bend, 4 * t)
            if not low < t < high:
                t = (low + high) / 2
        w = math.sqrt(2 * max(t * score - cumulant, 1e-12))
        log_t = t / 2 + math.log(-math.expm1(-t)) if is_whole else math.log(t)  # 2 sinh(t / 2)
        z = w + (log_t + math.log(math.sqrt(bend) / w)) / w
        z = max(z, w - 1)  # at the edge of what is possible, the correction has no bound
    if z < 30:
        return math.log(math.erfc(z / math.sqrt(2)) / 2)
    return -z * z / 2 - math.log(z * math.sqrt(2 * math.pi))
