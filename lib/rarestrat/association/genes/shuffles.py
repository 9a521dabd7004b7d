"""Free shuffles of the trait, with the null model kept or fitted again."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarestrat import _seeds
from rarestrat._compile import compiled
from rarestrat.association.genes.null_model import NullModel, logistic_fits
from rarestrat.association.genes.scores import Draws, Scores

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_REFIT_CALLS = 2**17  # people x shuffles that are refitted together


class Shuffle:
    """People's traits and residuals are dealt out again freely. A state names the donors."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores

    def start(self, rng: np.random.Generator, count: int) -> Integers:
        size, n = len(self.scores.fitted), self.scores.null.n
        return _dealt(rng.random((count, size)), n)

    def moved(self, rng: np.random.Generator, states: Integers, share: float) -> Integers:
        """A step in which a share of the carriers each swap with anyone."""
        swaps = max(1, round(share * len(states)))
        return _swapped(states, rng.random((states.shape[1], swaps, 2)), self.scores.null.n)

    def draws(self, states: NDArray[Any]) -> Draws:
        null = self.scores.null
        return Draws(self.scores, null.trait[states], null.residual[states])

    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        return self.draws(self.start(rng, count))


class GivenShuffles:
    """Shuffles made elsewhere: `donors[person, draw]` lends that person their trait."""

    def __init__(self, scores: Scores, donors: NDArray[np.int32]) -> None:
        self._shuffle, self._donors = Shuffle(scores), donors

    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        people = self._shuffle.scores.gene.people
        return self._shuffle.draws(self._donors[people, done : done + count])


def checked_donors(permutations: Any, null: NullModel) -> NDArray[np.int32]:
    rows = np.asarray(permutations)
    if null.n < null.n_given:
        raise ValueError("with a matrix of permutations, no status or covariate may be missing")
    if rows.shape[1:] != (null.n,) or not len(rows) or (np.sort(rows) != np.arange(null.n)).any():
        raise ValueError(
            f"each row of a matrix of permutations must hold the numbers 0 to {null.n - 1} once"
        )
    return np.ascontiguousarray(rows.T, np.int32)


class Refit:
    """Status is shuffled freely, and the null model is fitted again to each shuffle.

    That work follows the sample, so all the genes of a study share the same shuffles.
    """

    def __init__(self, scores: Scores, seed: int) -> None:
        self.scores, self._seed = scores, seed

    def sample(self, rng: np.random.Generator, done: int, count: int) -> Draws:
        null, parts = self.scores.null, []
        step = max(_REFIT_CALLS // null.n, 8)
        for block in range(done // step, (done + count - 1) // step + 1):
            rows, squares = _refits(null)(self._seed, block, step)
            some = slice(max(done - block * step, 0), done + count - block * step)
            parts.append((rows[self.scores.gene.people, some], squares[some]))
        residual, squares = (np.concatenate(x, axis=-1) for x in zip(*parts, strict=True))
        return Draws(self.scores, (residual > 0).view(np.uint8), residual, squares)


@lru_cache(maxsize=1)
def _refits(null: NullModel) -> Callable[[int, int, int], tuple[Floats, Floats]]:
    """Only the latest study's are kept, and at most 256 MB of them."""
    return lru_cache(maxsize=256)(partial(_refitted, null))


def _refitted(null: NullModel, seed: int, block: int, count: int) -> tuple[Floats, Floats]:
    rng = _seeds.stream(seed, "refitted shuffles", block)
    statuses = rng.permuted(np.tile(null.trait, (count, 1)), axis=1).T.copy()
    residual = statuses - logistic_fits(null.basis, statuses)
    # The sign keeps the status where the fit is perfect.
    residual += (statuses - 0.5) * 1e-100
    return residual, np.einsum("id,id->d", residual, residual)


@compiled
def _dealt(dice: Floats, n: int) -> Integers:
    """The start of a Fisher-Yates shuffle for each row of dice."""
    deck, hands = np.arange(n), np.empty((dice.shape[1], len(dice)), np.int64)
    for draw in range(len(dice)):
        for card in range(dice.shape[1]):
            other = card + np.int64(dice[draw, card] * (n - card))
            deck[card], deck[other] = deck[other], deck[card]
            hands[card, draw] = deck[card]
    return hands


@compiled
def _swapped(states: Integers, dice: Floats, n: int) -> Integers:
    hands, holder = states.copy(), np.full(n, -1)
    for draw in range(len(dice)):
        for card in range(len(hands)):
            holder[hands[card, draw]] = card
        for swap in range(dice.shape[1]):
            card, donor = int(dice[draw, swap, 0] * len(hands)), int(dice[draw, swap, 1] * n)
            given, other = hands[card, draw], holder[donor]
            if other >= 0:
                hands[other, draw] = given
            holder[given] = other
            hands[card, draw], holder[donor] = donor, card
        for card in range(len(hands)):
            holder[hands[card, draw]] = -1
    return hands
