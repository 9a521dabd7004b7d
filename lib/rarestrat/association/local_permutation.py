"""LocPerm (Mullaert et al. 2021): people swap traits only with their genetic neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.spatial import KDTree

from rarestrat import _parallel, _seeds, _validate
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat._compile import compiled
from rarestrat._intervals import ratio
from rarestrat.structure.relatedness import PrincipalComponents

Floats = NDArray[np.float64]

_BURN_IN, _SWEEPS = 10, 20  # draws, and sweeps over everyone between two draws


def local_permutations(
    components: PrincipalComponents,
    count: int = 1000,
    neighbours: int = 30,
    seed: _seeds.Seed = None,
) -> NDArray[np.int32]:
    """Orders of the people (draws x people) in which each is replaced by one of their `neighbours`.

    Nearness is measured along the PCs, each weighted by its eigenvalue. Draws come from a chain of
    swaps, under which all the orders that it can reach are equally likely.
    """
    points = components.scores * np.sqrt(components.eigenvalues)
    count = _validate.whole_number("count", count, 1, 10**9 // len(points))
    neighbours = _validate.whole_number("neighbours", neighbours, 2, len(points))
    near = KDTree(points).query(points, neighbours)[1].astype(np.int32)
    order, rng = np.arange(len(points), dtype=np.int32), _seeds.stream(seed, "local permutations")
    # Among identical people, someone can be crowded out of their own neighbourhood.
    near[:, -1] = np.where((near == order[:, None]).any(axis=1), near[:, -1], order)
    draws = np.empty((count, len(points)), np.int32)
    for draw in range(-_BURN_IN, count):
        _parallel.checkpoint()
        _swap(order, near, rng.integers(neighbours, size=(_SWEEPS, len(points)), dtype=np.int32))
        draws[max(draw, 0)] = order
    return draws


def permutation_scan(genotypes: Any, trait: Floats, permutations: NDArray[Any]) -> Floats:
    """Each variant's P-value, from a normal law fitted to its permuted scores."""
    permuted = trait[permutations]
    centre = permuted.mean(axis=0)
    columns = np.column_stack([trait - centre, (permuted - centre).T]).astype(np.float32)

    def test(block: Block) -> Floats:
        scores = block.times(columns).astype(np.float64)
        spread = scores[:, 1:].std(axis=1)
        z = ratio(np.abs(scores[:, 0]), spread * (block.varies & (spread > 1e-4 * trait.std())))
        return 2 * special.ndtr(-z)

    return np.concatenate(list(Calls(genotypes).map(test, width=columns.shape[1])))


@compiled
def _swap(order: NDArray[np.int32], near: NDArray[np.int32], picks: NDArray[np.int32]) -> None:
    for sweep in picks:
        for one, pick in enumerate(sweep):
            other = near[one, pick]
            mine, theirs, takes, gives = order[one], order[other], False, False
            for k in range(near.shape[1]):
                takes |= near[one, k] == theirs
                gives |= near[other, k] == mine
            if takes and gives:
                order[one], order[other] = theirs, mine
