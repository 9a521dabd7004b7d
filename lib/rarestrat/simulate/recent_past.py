"""The last generations of a large sample's ancestry, in which most of its lineages merge.

Twenty thousand haplotypes have under a thousand ancestors 80 generations ago, and msprime spends
most of its time getting there. This is the same process, the structured coalescent with
recombination, for populations of constant size. Every lineage carries the whole gene, as in
Griffiths' graph, which is exact and is cheap while recombination is rare.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarestrat._compile import compiled

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MOST_RECOMBINATIONS = 0.1  # expected along one line of descent; it sets the arrays' sizes


class Ancestry(NamedTuple):
    """A node is a stretch of a lineage. The sample comes first, and parents follow children."""

    parents: NDArray[np.int32]  # nodes x 2: left of the cut, and right of it if there is one
    cuts: NDArray[np.int32]  # 0 for none
    lengths: Floats  # generations
    founders: Integers  # the nodes that reach the end, by population
    founder_counts: Integers  # in each population


def recent_ancestry(
    samples: Integers,
    sizes: Floats,
    migration: Floats,
    length: int,
    recombination_rate: float,
    until: float,
    rng: np.random.Generator,
) -> Ancestry:
    """`samples` counts haplotypes, `sizes` diploids, and lineages move at `migration[from, to]`."""
    return Ancestry(*_coalesced(samples, sizes, migration, length, recombination_rate, until, rng))


def inherited(
    ancestry: Ancestry,
    sample: int,
    positions: Floats,
    alleles: NDArray[np.bool_],
    length: int,
    mutation_rate: float,
    rng: np.random.Generator,
) -> tuple[Floats, NDArray[np.bool_]]:
    """The founders' `alleles` (sites x founders), and new mutations, as they reach the sample."""
    ends = ancestry.lengths.cumsum()
    count = rng.poisson(mutation_rate * length * ends[-1])
    mutants = ends.searchsorted(rng.random(count) * ends[-1])
    site, founder = np.nonzero(alleles)
    sites = np.concatenate([site, len(positions) + np.arange(count)])
    positions = np.concatenate([positions, rng.random(count) * length])
    ranks, positions = positions.argsort().argsort(), np.sort(positions)
    nodes = np.concatenate([ancestry.founders[founder], mutants])
    varies, haplotypes = _passed_down(
        ancestry.parents, ancestry.cuts, nodes, ranks[sites], positions, sample
    )
    return positions[varies], haplotypes


@compiled
def _coalesced(
    samples: Integers,
    sizes: Floats,
    migration: Floats,
    length: int,
    recombination_rate: float,
    until: float,
    rng: np.random.Generator,
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats, Integers, Integers]:
    counts, nodes = samples.copy(), 0
    room = 3 * samples.sum() + 300
    parents, cuts = np.full((room, 2), -1, np.int32), np.zeros(room, np.int32)
    lengths = np.zeros(room)  # a living node holds minus the time at which it began
    living = np.empty((len(counts), room), np.int32)
    for place in range(len(counts)):
        living[place, : counts[place]] = nodes + np.arange(counts[place])
        nodes += counts[place]
    splitting, leaving = recombination_rate * (length - 1), migration.sum(axis=1)
    merging, rates, time = 1 / (4 * np.maximum(sizes, 1e-9)), np.empty(len(counts)), 0.0
    while True:
        total = 0.0
        for place in range(len(counts)):
            each = leaving[place] + splitting + (counts[place] - 1) * merging[place]
            rates[place] = counts[place] * each
            total += rates[place]
        time += rng.standard_exponential() / total
        if not time < until:
            break
        if nodes + 2 > room:
            raise ValueError("too many recombinations for the recent past")
        place, pick = _chosen(rates, rng.random() * total)
        # What is left of the one random number picks the lineage, and then the event.
        pick *= counts[place] / rates[place]
        slot = min(int(pick), counts[place] - 1)
        node, event = living[place, slot], (pick - slot) * rates[place] / counts[place]
        counts[place] -= 1
        living[place, slot] = living[place, counts[place]]
        if event < leaving[place]:
            target, _ = _chosen(migration[place], event)
            living[target, counts[target]] = node
            counts[target] += 1
            continue
        lengths[node] += time
        parents[node, 0], lengths[nodes] = nodes, -time
        if event < leaving[place] + splitting or counts[place] == 0:
            parents[node, 1], lengths[nodes + 1] = nodes + 1, -time
            cuts[node] = 1 + int(rng.random() * (length - 1))
            living[place, counts[place]], living[place, counts[place] + 1] = nodes, nodes + 1
            counts[place] += 2
            nodes += 2
        else:
            slot = int(rng.random() * counts[place])
            lengths[living[place, slot]] += time
            parents[living[place, slot], 0], living[place, slot] = nodes, nodes
            nodes += 1
    founders, found = np.empty(counts.sum(), np.int64), 0
    for place in range(len(counts)):
        for node in living[place, : counts[place]]:
            lengths[node] += until
            founders[found], found = node, found + 1
    return parents[:nodes], cuts[:nodes], lengths[:nodes], founders, counts


@compiled
def _chosen(rates: Floats, pick: float) -> tuple[int, float]:
    """The rate within which `pick` falls, and how far in. Rounding never picks a rate of zero."""
    last = 0
    for place in range(len(rates)):
        if rates[place] > 0:
            if pick < rates[place]:
                return place, pick
            last, pick = place, pick - rates[place]
    return last, 0.0


@compiled
def _passed_down(
    parents: NDArray[np.int32],
    cuts: NDArray[np.int32],
    nodes: Integers,
    sites: Integers,
    positions: Floats,
    sample: int,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Each node's alleles are bits, so that a word passes on 64 sites at once."""
    words, one = len(positions) // 64 + 1, np.uint64(1)
    bits = np.zeros((len(parents), words), np.uint64)
    for entry in range(len(nodes)):
        bits[nodes[entry], sites[entry] // 64] |= one << np.uint64(sites[entry] % 64)
    for node in range(len(parents) - 1, -1, -1):
        left, right = parents[node, 0], parents[node, 1]
        if right >= 0:
            middle, within = divmod(np.searchsorted(positions, cuts[node]), 64)
            low = (one << np.uint64(within)) - one
            bits[node, :middle] |= bits[left, :middle]
            bits[node, middle] |= bits[left, middle] & low | bits[right, middle] & ~low
            bits[node, middle + 1 :] |= bits[right, middle + 1 :]
        elif left >= 0:
            for word in range(words):
                bits[node, word] |= bits[left, word]
    columns = np.ascontiguousarray(bits[:sample].T)
    differ = np.zeros(words, np.uint64)
    for word in range(words):
        for node in range(sample):
            differ[word] |= columns[word, node] ^ columns[word, 0]
    varies = np.zeros(len(positions), np.bool_)
    for site in range(len(positions)):
        varies[site] = differ[site // 64] >> np.uint64(site % 64) & one
    haplotypes = np.empty((varies.sum(), sample), np.bool_)
    for row, kept in enumerate(np.flatnonzero(varies)):
        into, column, mask = haplotypes[row], columns[kept // 64], one << np.uint64(kept % 64)
        for node in range(sample):
            into[node] = column[node] & mask != 0
    return varies, haplotypes
