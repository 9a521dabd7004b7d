"""The biased urn: who among the carriers might have been a case, had the gene no effect."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat._compile import compiled, inlined
from rarestrat.association.genes.carriers import summed_rows
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.scores import Draws, Scores

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Statuses = NDArray[np.uint8]

_NORMAL_FROM = 200  # non-carriers
_RESERVE_CELLS = 2**23


class Urn:
    """Fisher's noncentral hypergeometric law: each person is a case with their fitted chance,
    given the total number of cases. Without covariates this is a free shuffle.

    Only the carriers are drawn, independently. A draw is then kept in proportion to the chance
    that everyone else makes up the total, which is exact.
    """

    def __init__(self, scores: Scores, people: Integers | None = None) -> None:
        self.scores = scores
        self._people = scores.gene.people if people is None else people
        self._chances = scores.null.fitted[self._people]

    @cached_property
    def others(self) -> Floats:
        """For each number of cases among the carriers, that chance, scaled to a peak of 1."""
        null, chances = self.scores.null, self._chances
        wanted, size = null.n_cases - np.arange(len(chances) + 1), null.n - len(chances)
        possible = (wanted >= 0) & (wanted <= size)
        wanted, law = wanted[possible], np.zeros(len(possible))
        variance, surplus = null.variance.sum(), null.residual[self._people].sum()
        if not null.adjusted:
            log_law = wanted * special.logit(chances[0]) - special.gammaln(wanted + 1)
            log_law -= special.gammaln(size - wanted + 1)
            law[possible] = np.exp(log_law - log_law.max())
        elif variance >= 100 and self._rest_share >= 0.5 and surplus**2 < 8 * variance:
            # Divide the carriers out of the whole sample's characteristic function. That is quick,
            # but loses the far tails, so the observed number of cases must not lie there.
            angles, whole = _characteristic(null)
            law[possible] = _inverted(angles, whole / _product(chances, angles), wanted)
            law[np.abs(np.arange(len(law)) - chances.sum()) > 10 * np.sqrt(variance)] = 0
        else:
            rest = np.delete(null.fitted, self._people)
            law[possible] = count_law(rest, null.n_cases)[wanted]
        return np.maximum(law / law.max(), 0)

    @cached_property
    def _rest_share(self) -> float:
        """The share of the variance of the number of cases that is due to everyone else."""
        whole = max(self.scores.null.variance.sum(), 1e-9)
        return max(1 - float(self._chances @ (1 - self._chances) / whole), 0)

    @cached_property
    def _reserve(self) -> tuple[Floats, Floats]:
        """If nearly everyone is a carrier, few draws would be kept. The last carriers then count
        among the others, and are drawn afterwards, one by one, given the cases so far."""
        size = len(self._chances)
        held = min(size, _RESERVE_CELLS // (size + 1)) if self._rest_share < 0.16 else 0
        return _conditional_chances(self._chances[size - held :], self.others)

    def start(self, rng: np.random.Generator, count: int) -> Statuses:
        (others, conditional), parts, found = self._reserve, [], 0
        chances = self._chances[: len(self._chances) - len(conditional)]
        variance = self.scores.null.variance.sum()
        kept = np.sqrt(np.maximum(variance - chances @ (1 - chances), 0.16) / max(variance, 0.16))
        while found < count:
            tries = min(int(1.1 * (count - found) / kept) + 8, 4 * count)
            cases = _bernoulli(rng.bit_generator.random_raw(len(chances)), chances, tries)
            parts.append(_accepted(cases, others, rng.random(tries), count - found))
            found += parts[-1].shape[1]
        states = parts[0] if len(parts) == 1 else np.hstack(parts)
        if not len(conditional):
            return states
        keys = rng.bit_generator.random_raw(len(conditional))
        return np.vstack([states, _one_by_one(keys, conditional, _totals(states))])

    def moved(self, rng: np.random.Generator, states: Statuses, share: float) -> Statuses:
        """A reversible step that touches a share of the carriers.

        They are drawn again if everyone else can make up the difference. If not, they are paired
        off and settle within each pair who is the case.
        """
        keys = rng.bit_generator.random_raw(len(states))
        if self._rest_share < 0.5:
            if rng.random() < 0.75 or self._rest_share < 1e-9:
                return _exchanged(keys, states, self._chances, share, rng.permutation(len(states)))
            share = min(share, self._rest_share)
        return _redrawn(
            keys, states, self._chances, share, self.others, rng.random(states.shape[1])
        )

    def draws(self, states: Statuses) -> Draws:
        return Draws(self.scores, states)

    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        return self.draws(self.start(rng, count))


class RescaledUrn(Urn):
    """The urn as Persyn et al. use it with covariates, where r'r changes from draw to draw.

    That hardly moves a burden statistic, but it splits its ties. In a small sample everyone is
    drawn. In a large one, the non-carriers' part of r'r is drawn from its normal limit.
    """

    def __init__(self, scores: Scores) -> None:
        everyone = scores.null.n - len(scores.fitted) < _NORMAL_FROM
        super().__init__(scores, np.arange(scores.null.n) if everyone else None)
        self._carriers = scores.gene.people if everyone else slice(None)

    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        null, states = self.scores.null, self.start(rng, count)
        # r'r is a constant, plus 1 - 2 x fitted for each case.
        gains, rows = 1 - 2 * self._chances, np.arange(len(states))
        squares = summed_rows(0 * rows, rows, gains, states, 1)[0] - gains @ self._chances
        variance, with_gain, of_gain = _whole_gain_moments(null) - _gain_moments(self._chances)
        if variance > 1e-6:
            surplus = self._chances.sum() - _totals(states)
            spread = np.sqrt(max(of_gain - with_gain**2 / variance, 0))
            squares += surplus * with_gain / variance + spread * rng.standard_normal(count)
        # Near separation, the normal limit can reach below what any draw could give.
        squares = np.maximum(squares + null.variance.sum(), _least_squares(null))
        return Draws(self.scores, states[self._carriers], residual_squares=squares)


@lru_cache(maxsize=16)
def _characteristic(null: NullModel) -> tuple[Floats, NDArray[np.complex128]]:
    """Of the number of cases, at the angles where even half its variance leaves anything of it."""
    spread = np.sqrt(null.variance.sum())
    angles = np.arange(0, 13.5 / spread, 2 * np.pi / (24 * spread))
    return angles, _product(null.fitted, angles)


def _gain_moments(chances: Floats) -> Floats:
    """The variance of the number of cases, its covariance with r'r, and the variance of r'r."""
    return np.vander(1 - 2 * chances, 3, increasing=True).T @ (chances * (1 - chances))


@lru_cache(maxsize=16)
def _whole_gain_moments(null: NullModel) -> Floats:
    return _gain_moments(null.fitted)


@lru_cache(maxsize=16)
def _least_squares(null: NullModel) -> float:
    return float(np.sum(np.minimum(null.fitted, 1 - null.fitted) ** 2))


@inlined
def _uniform(key: np.uint64, draw: int) -> float:
    """SplitMix64, which unlike a NumPy generator can fill a whole vector at once."""
    bits = key + np.uint64(draw) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@compiled
def _bernoulli(keys: NDArray[np.uint64], chances: Floats, count: int) -> Statuses:
    cases = np.empty((len(keys), count), np.uint8)
    for carrier in range(len(keys)):
        row, key, chance = cases[carrier], keys[carrier], chances[carrier]
        for draw in range(count):
            row[draw] = _uniform(key, draw) < chance
    return cases


@compiled
def _redrawn(
    keys: NDArray[np.uint64],
    states: Statuses,
    chances: Floats,
    share: float,
    others: Floats,
    dice: Floats,
) -> Statuses:
    proposed = np.empty_like(states)
    for carrier in range(len(keys)):
        old, new, key, chance = states[carrier], proposed[carrier], keys[carrier], chances[carrier]
        for draw in range(len(dice)):
            u = _uniform(key, draw)
            new[draw] = (u < share * chance) | ((u >= share) & (old[draw] > 0))
    taken = dice * others[_totals(states)] < others[_totals(proposed)]
    for carrier in range(len(keys)):
        old, new = states[carrier], proposed[carrier]
        for draw in range(len(dice)):
            new[draw] = new[draw] * taken[draw] + old[draw] * (1 - taken[draw])
    return proposed


@compiled
def _exchanged(
    keys: NDArray[np.uint64], states: Statuses, chances: Floats, share: float, order: Integers
) -> Statuses:
    proposed = states.copy()
    for pair in range(len(order) // 2):
        a, b = order[2 * pair], order[2 * pair + 1]
        for_a, for_b = chances[a] * (1 - chances[b]), chances[b] * (1 - chances[a])
        first, second, key = proposed[a], proposed[b], keys[pair]
        a_wins = share * for_a / max(for_a + for_b, 1e-300)
        for draw in range(len(first)):
            u, was, other = _uniform(key, draw), first[draw], second[draw]
            change = np.uint8((u < share) & (was != other) & ((u < a_wins) != (was > 0)))
            first[draw], second[draw] = was ^ change, other ^ change
    return proposed


@compiled
def _conditional_chances(chances: Floats, others: Floats) -> tuple[Floats, Floats]:
    """The law of `others` with these people added, and each one's chance given the cases before."""
    law, conditional = others.copy(), np.zeros((len(chances), len(others)))
    for person in range(len(chances) - 1, -1, -1):
        for k in range(len(others) - len(chances) + person):
            as_case = chances[person] * law[k + 1]
            total = as_case + (1 - chances[person]) * law[k]
            law[k] = total if total > 1e-290 else 0.0
            conditional[person, k] = as_case / max(total, 1e-300)
    law = law[: len(others) - len(chances)]
    return law / law.max(), conditional


@compiled
def _one_by_one(
    keys: NDArray[np.uint64], conditional: Floats, totals: NDArray[np.uint32]
) -> Statuses:
    cases = np.empty((len(keys), len(totals)), np.uint8)
    for person in range(len(keys)):
        row, key, chances = cases[person], keys[person], conditional[person]
        for draw in range(len(totals)):
            row[draw] = _uniform(key, draw) < chances[totals[draw]]
            totals[draw] += row[draw]
    return cases


@compiled
def _totals(cases: Statuses) -> NDArray[np.uint32]:
    totals = np.zeros(cases.shape[1], np.uint32)
    for carrier in range(len(cases)):
        row = cases[carrier]
        for draw in range(len(totals)):
            totals[draw] += row[draw]
    return totals


@compiled
def count_law(chances: Floats, most: int) -> Floats:
    """The chance of each number of successes up to `most`, among independent trials."""
    law, grown = np.zeros(most + 2), np.zeros(most + 2)
    law[1] = 1.0  # a zero in front spares the first count a rule of its own
    for trial, chance in enumerate(chances):
        for k in range(np.uint64(min(trial + 1, most) + 1)):
            value = law[k + np.uint64(1)] * (1 - chance) + law[k] * chance
            grown[k + np.uint64(1)] = value if value > 1e-290 else 0.0  # subnormals are slow
        law, grown = grown, law
    return law[1:]


@compiled
def _product(chances: Floats, angles: Floats) -> NDArray[np.complex128]:
    across, up = np.cos(angles) - 1, np.sin(angles)
    real, imaginary = np.ones(len(angles)), np.zeros(len(angles))
    for chance in chances:
        for k in range(len(angles)):
            a, b = 1 + chance * across[k], chance * up[k]
            real[k], imaginary[k] = real[k] * a - imaginary[k] * b, real[k] * b + imaginary[k] * a
    return real + 1j * imaginary


@compiled
def _inverted(angles: Floats, values: NDArray[np.complex128], counts: Integers) -> Floats:
    law = np.empty(len(counts))
    for place, count in enumerate(counts):
        turn, total = np.exp(-1j * angles[1] * count), 0j
        for k in range(len(values) - 1, 0, -1):
            total = (total + values[k]) * turn
        law[place] = 1 + 2 * total.real
    return law


@compiled
def _accepted(cases: Statuses, chances: Floats, dice: Floats, most: int) -> Statuses:
    """The first `most` columns that pass, each with the chance that its total has."""
    totals = _totals(cases)
    passed, count = np.empty(len(dice), np.uint32), 0
    for draw in range(len(dice)):
        passed[count] = draw
        count += dice[draw] < chances[totals[draw]]
    kept = np.empty((len(cases), min(count, most)), np.uint8)
    for row in range(len(cases)):
        source, into = cases[row], kept[row]
        for draw in range(len(into)):
            into[draw] = source[passed[draw]]
    return kept
