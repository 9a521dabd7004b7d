"""A tally of all branches by allele count and by their signal under each risk map.

A branch stands for the variant that a mutation on it would make. Its signal is
d = |centred genotype . risk| / |centred genotype|, the mean of its test's numerator. Its weight
is its share of its genealogy's length. Weights are whole numbers, so tallies add up to the
same bits in any order.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rarestrat._compile import compiled
from rarestrat._intervals import BATCHES
from rarestrat.experiments.signal_law import signal_grid
from rarestrat.simulate.genealogies import Chunk, Genealogies

_GENEALOGY_WEIGHT = 2.0**36  # a hundred million genealogies still fit in 63 bits


def running_tally(
    trees: Genealogies,
    centred_risks: NDArray[np.float64],
    bin_of_count: NDArray[np.int64],
    workers: int | None,
) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Yield the genealogies done and their weights, by map x batch x count bin x signal.

    Genealogy k goes to batch k mod 16.
    `centred_risks` is map x individual, and `bin_of_count` is indexed by derived allele count.
    A map uses as much of the last axis as its `signal_grid` is long.
    """
    n = trees.lattice.n_individuals
    lengths = np.linalg.norm(centred_risks, axis=1, keepdims=True)
    unit_risks = centred_risks / np.where(lengths > 0, lengths, 1)
    counts = np.arange(n)
    inverse_norm = np.sqrt(n / np.maximum(counts * (n - counts), 1))
    steps = np.array([len(signal_grid(risk)) - 1 for risk in centred_risks])
    shape = (len(unit_risks), BATCHES, bin_of_count.max() + 1, steps.max() + 1)
    row_of_count = (bin_of_count * shape[-1]).astype(np.uint32)

    def tally(chunk: Chunk) -> tuple[int, NDArray[np.int64]]:
        weights = np.zeros(shape, np.int64)
        trees = (chunk.children, chunk.times, chunk.indices.start)
        flat = weights.reshape(*shape[:2], -1)
        _add_branches(*trees, unit_risks, inverse_norm, row_of_count, steps, flat)
        return chunk.indices.stop, weights

    total = np.zeros(shape, np.int64)
    for done, weights in trees.map(tally, workers):
        total = np.add(total, weights, out=weights)
        yield done, total


@compiled
def _add_branches(
    children: NDArray[np.uint32],
    times: NDArray[np.float64],
    first_index: int,
    unit_risks: NDArray[np.float64],
    inverse_norm: NDArray[np.float64],
    row_of_count: NDArray[np.uint32],
    steps: NDArray[np.int64],
    weights: NDArray[np.int64],
) -> None:
    n = times.shape[1] + 1
    branches = 2 * n - 2
    carriers, age = np.ones(branches + 1, np.uint32), np.zeros(branches + 1)
    risk_sum, length, scale = np.empty(branches + 1), np.empty(branches), np.empty(branches)
    row, cell = np.empty(branches, np.uint32), np.empty(branches, np.uint32)
    lower, upper = np.empty(branches, np.int64), np.empty(branches, np.int64)
    for tree in range(len(times)):
        total_length = 0.0
        for merger in range(n - 1):
            left, right = children[tree, merger, 0], children[tree, merger, 1]
            now = times[tree, merger]
            age[n + merger], carriers[n + merger] = now, carriers[left] + carriers[right]
            length[left], length[right] = now - age[left], now - age[right]
            total_length += (n - merger) * (now - age[n + merger - 1])
        for node in range(branches):
            row[node], scale[node] = row_of_count[carriers[node]], inverse_norm[carriers[node]]
        unit = _GENEALOGY_WEIGHT / total_length
        for which in range(len(unit_risks)):
            for person in range(n):
                risk_sum[person] = unit_risks[which, person]
            for merger in range(n - 1):
                left, right = children[tree, merger, 0], children[tree, merger, 1]
                risk_sum[n + merger] = risk_sum[left] + risk_sum[right]
            last = steps[which]
            # The arithmetic has a loop of its own, which the compiler can vectorise.
            for node in range(branches):
                position = math.sqrt(abs(risk_sum[node]) * scale[node]) * last
                below = min(int(position), last - 1)
                weight = length[node] * unit
                cell[node] = row[node] + below
                upper[node] = int(weight * (position - below))
                lower[node] = int(weight) - upper[node]
            batch = weights[which, (first_index + tree) % BATCHES]
            for node in range(branches):
                batch[cell[node]] += lower[node]
                batch[cell[node] + np.uint32(1)] += upper[node]
