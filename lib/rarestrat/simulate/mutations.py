"""Genotypes, from mutations dropped on genealogies.

Every genealogy gives the same number of loci, whatever its total length, as in the paper.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat._compile import compiled

if TYPE_CHECKING:
    from rarestrat.simulate.genealogies import Chunk, Genealogies


MAX_CALLS = 8 * 10**9  # individuals x variants
MAX_VARIANTS = 10**8
Carriers = tuple[NDArray[np.int64], NDArray[np.int32]]


def genotypes(
    trees: Genealogies,
    loci: int,
    seed: _seeds.Seed,
    frequency: tuple[float, float],
    sparse: bool,
    workers: int | None,
) -> Any:
    """See `Genealogies.genotypes`."""
    loci = _validate.whole_number("loci", loci, 1)
    n, n_variants = trees.lattice.n_individuals, len(trees) * loci
    if n * n_variants > MAX_CALLS or n_variants > MAX_VARIANTS:
        raise ValueError(
            f"{n:,} individuals x {n_variants:,} variants is past the limit of {MAX_CALLS:,} "
            f"genotypes and {MAX_VARIANTS:,} variants; ask for fewer genealogies or loci"
        )
    if sparse:
        chunks = map_variants(trees, lambda x: x.sorted_indices(), loci, seed, frequency, workers)
        return scipy.sparse.hstack(list(chunks), format="csc")

    carriers = _mutator(n, loci, seed, frequency)
    by_variant = np.zeros((n_variants, n), np.int8)

    def fill(chunk: Chunk) -> None:
        _mark(*carriers(chunk), by_variant[chunk.indices.start * loci :])

    for _ in trees.map(fill, workers):
        pass
    return by_variant.T


def map_variants[Result](
    trees: Genealogies,
    work: Callable[[Any], Result],
    loci: int,
    seed: _seeds.Seed,
    frequency: tuple[float, float] = (0.0, 1.0),
    workers: int | None = None,
) -> Iterator[Result]:
    """Apply `work` to each chunk's part of `genotypes`: a CSC array with unsorted indices."""
    n = trees.lattice.n_individuals
    carriers = _mutator(n, _validate.whole_number("loci", loci, 1), seed, frequency)

    def on_variants(chunk: Chunk) -> Result:
        counts, people = carriers(chunk)
        starts = np.concatenate([[0], counts.cumsum()])
        starts = starts.astype(scipy.sparse.get_index_dtype(maxval=len(people)))
        ones = np.ones(len(people), np.int8)
        return work(scipy.sparse.csc_array((ones, people, starts), shape=(n, len(counts))))

    return trees.map(on_variants, workers)


def _mutator(
    n: int, loci: int, seed: _seeds.Seed, frequency: tuple[float, float]
) -> Callable[[Chunk], Carriers]:
    fewest, most = _carrier_range(frequency, n)
    seed = _seeds.fixed(seed)

    def carriers(chunk: Chunk) -> Carriers:
        rng = _seeds.stream(seed, "mutations")
        rng.bit_generator.advance(chunk.indices.start * loci)  # type: ignore[attr-defined]
        draws = rng.random((len(chunk.indices), loci))
        counts, people = _carriers(chunk.children, chunk.times, draws, fewest, most)
        if not counts.all():
            raise ValueError(
                f"a genealogy has no branch with a frequency in {frequency}; widen the range"
            )
        return counts, people

    return carriers


def _carrier_range(frequency: tuple[float, float], n: int) -> tuple[int, int]:
    if np.shape(frequency) != (2,):
        raise ValueError(f"frequency must be a pair (above, up to); got {frequency!r}")
    above, up_to = (_validate.number("each end of frequency", end, 0, 1) for end in frequency)
    counts = np.arange(1, n)
    counts = counts[(counts / n > above) & (counts / n <= up_to)]
    if not len(counts):
        raise ValueError(f"no variant among {n} individuals can have a frequency in {frequency}")
    return int(counts[0]), int(counts[-1])


@compiled
def _carriers(
    children: NDArray[np.uint32],
    times: NDArray[np.float64],
    draws: NDArray[np.float64],
    fewest: int,
    most: int,
) -> Carriers:
    """Each mutation's number of carriers (0 if no branch fits), and all carriers in one list."""
    n_trees, loci = draws.shape
    n = times.shape[1] + 1
    leaves, first_leaf = np.ones(2 * n - 1, np.int64), np.zeros(2 * n - 1, np.int64)
    age, length_so_far = np.zeros(2 * n - 1), np.empty(2 * n - 2)
    # With the leaves in the order of a drawn tree, the carriers of a branch are one slice.
    order = np.empty((n_trees, n), np.int32)
    counts, starts = np.zeros(n_trees * loci, np.int64), np.zeros(n_trees * loci, np.int64)
    for tree in range(n_trees):
        total = 0.0
        for merger in range(n - 1):
            age[n + merger], leaves[n + merger] = times[tree, merger], 0
            for side in range(2):
                child = children[tree, merger, side]
                leaves[n + merger] += leaves[child]
                if fewest <= leaves[child] <= most:
                    total += times[tree, merger] - age[child]
                length_so_far[2 * merger + side] = total
        if total == 0:
            continue
        for merger in range(n - 2, -1, -1):
            left, right = children[tree, merger, 0], children[tree, merger, 1]
            first_leaf[left] = first_leaf[n + merger]
            first_leaf[right] = first_leaf[n + merger] + leaves[left]
        for person in range(n):
            order[tree, first_leaf[person]] = person
        for locus in range(loci):
            branch = np.searchsorted(length_so_far, (1 - draws[tree, locus]) * total)
            node = children[tree, branch // 2, branch % 2]
            counts[tree * loci + locus] = leaves[node]
            starts[tree * loci + locus] = first_leaf[node]
    people, filled = np.empty(counts.sum(), np.int32), 0
    for variant in range(len(counts)):
        row = order[variant // loci]
        for place in range(starts[variant], starts[variant] + counts[variant]):
            people[filled] = row[place]
            filled += 1
    return counts, people


@compiled
def _mark(
    counts: NDArray[np.int64], people: NDArray[np.int32], by_variant: NDArray[np.int8]
) -> None:
    start = 0
    for variant, count in enumerate(counts):
        for person in people[start : start + count]:
            by_variant[variant, person] = 1
        start += count
