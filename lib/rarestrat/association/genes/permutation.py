"""The permutation engine: any statistics, on draws from any sampler."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat import _parallel, _validate
from rarestrat.association.genes.samplers import Chain, Sampler
from rarestrat.association.genes.scores import Statistic

Floats = NDArray[np.float64]

MAX_PERMUTATIONS = 10**9
SMALLEST_P = 1e-12  # where splitting stops
_TIE = 1e-9
_BLOCK_CALLS = 2**18  # carriers x draws at a time, which stays in the cache
_PARTICLES, _SURVIVORS, _STEPS = 2048, 0.25, 10


class Estimate(NamedTuple):
    p_value: float
    method: str
    draws: int = 0
    is_bound: bool = False


class Rule(NamedTuple):
    """Stop at so many `hits`, or else after the `most` permutations."""

    hits: int
    most: int


@dataclass(frozen=True)
class Adaptive:
    """Permute until a P-value near `alpha` is known to a share `precision` of itself.

    This is the rule that Persyn et al. used, with their values of alpha and c.
    """

    alpha: float = 0.01
    precision: float = 0.2

    def __post_init__(self) -> None:
        _validate.number("alpha", self.alpha, 1e-7, 0.5)
        _validate.number("precision", self.precision, 0.01, 0.9)
        _validate.whole_number("the most permutations", self._most, 1, MAX_PERMUTATIONS)

    @property
    def _most(self) -> int:
        return round((1 - self.alpha) / (self.alpha * self.precision**2))

    @cached_property
    def rule(self) -> Rule:
        """The fewest hits that put the estimate within `precision`, one standard deviation out."""
        from scipy import stats  # slow to import

        hits = np.arange(1, math.ceil(4 / self.precision**2) + 20)
        misses = stats.nbinom.ppf(special.ndtr([[-1], [1]]), hits, self.alpha)
        close = np.abs(hits / (hits + misses) - self.alpha) < self.precision * self.alpha
        return Rule(int(hits[close.all(axis=0).argmax()]), self._most)


def is_hit(values: Floats, observed: float) -> NDArray[np.bool_]:
    """Whether each value is at least the observed one. Rounding must not split a tie."""
    return values >= observed - _TIE * max(abs(observed), abs(values[-1]), abs(values[0]))


def block_size(statistic: Statistic) -> int:
    return max(_BLOCK_CALLS // (len(statistic.scores.gene.dosage) + 100), 64)


def permuted(
    statistics: Sequence[Statistic],
    sampler: Sampler,
    rule: Rule,
    rng: np.random.Generator,
) -> list[Estimate]:
    """The statistics share their draws, and each stops as soon as it has its hits."""
    hits, found = dict.fromkeys(range(len(statistics)), 0), {}
    done, count = 0, max(3 * rule.hits, 128)
    while hits and done < rule.most:
        _parallel.checkpoint()
        count = min(count, block_size(statistics[0]), rule.most - done)
        draws = sampler.sample(rng, done, count)
        for which, before in list(hits.items()):
            statistic = statistics[which]
            places = np.flatnonzero(is_hit(statistic(draws), statistic.observed))
            hits[which] += len(places)
            if hits[which] >= rule.hits:
                used = done + int(places[rule.hits - before - 1]) + 1
                found[which] = Estimate(rule.hits / used, "permutation", used)
                del hits[which]
        done, count = done + count, 2 * count
    for which, total in hits.items():
        found[which] = Estimate((total + 1) / (done + 1), "permutation", done, total == 0)
    return [found[which] for which in range(len(statistics))]


def split(statistic: Statistic, sampler: Chain, rng: np.random.Generator) -> Estimate:
    """A P-value too small to count, as a product of larger ones (multilevel splitting).

    Of a crowd of draws, the highest quarter survive, are copied, and wander without falling back
    below that level. Then the same again, until the crowd reaches the observed statistic.
    """
    crowd = _PARTICLES if block_size(statistic) > 64 else _PARTICLES // 4  # a huge gene is slow
    states = sampler.start(rng, crowd)
    values = statistic(sampler.draws(states))
    p_value, share, level, draws, stuck = 1.0, 0.3, -np.inf, crowd, 0
    while p_value > SMALLEST_P and stuck < 5:
        hits = is_hit(values, statistic.observed)
        cut = np.quantile(values, 1 - _SURVIVORS, method="lower")
        above = values > cut + _TIE * abs(cut)
        if np.mean(above) < _SURVIVORS / 10:  # a tie fills the top quarter: keep it instead
            tied = is_hit(values, cut)
            above = above if tied.mean() > 0.9 else tied
        if hits.any() and hits.sum() >= above.sum():
            p_value *= float(hits.mean())
            return Estimate(max(p_value, SMALLEST_P), "splitting", draws, p_value < SMALLEST_P)
        stuck = 0 if above.any() else stuck + 1
        if above.any():
            p_value, level = p_value * float(above.mean()), values[above].min()
            copies = np.resize(rng.permutation(np.flatnonzero(above)), crowd)
            states, values = states.take(copies, axis=1), values[copies]
        for _ in range(_STEPS):
            _parallel.checkpoint()
            proposed = sampler.moved(rng, states, share)
            new = statistic(sampler.draws(proposed))
            taken = is_hit(new, level)
            states, values = np.where(taken, proposed, states), np.where(taken, new, values)
            share = min(max(share * math.exp(taken.mean() - 0.35), 2 / len(states)), 0.9)
        draws += _STEPS * crowd
    return Estimate(max(p_value, SMALLEST_P), "splitting", draws, True)
