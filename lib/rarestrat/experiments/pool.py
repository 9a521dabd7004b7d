"""A pool of simulated genes, which serves every cohort, test and correction.

Of each gene it keeps the carriers of the variants that are uncommon in the first population, the
genotypes of its pruned common markers, and every variant's allele counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat.association.genes.carriers import Gene
from rarestrat.cache import Arrays
from rarestrat.experiments.chunks import Chunk, Workers, chunk_key
from rarestrat.simulate.two_populations import Haplotypes, TwoPopulations
from rarestrat.structure.pruning import prune

Places = NDArray[np.intp]

GENES_PER_CHUNK = 100
MAX_GENES = 1_000_000
COMMON = 0.05  # MAF in the first population
SURVEYED = 1000  # people of each population in the paper's tables
_CODE = (
    "simulate/two_populations.py",
    "simulate/recent_past.py",
    "experiments/pool.py",
    "structure/pruning.py",
    "_seeds.py",
)


@dataclass(frozen=True)
class Pool:
    """Gene number k depends on the model, the seed and k alone."""

    model: TwoPopulations
    seed: int

    def sizes(self, genes: int) -> list[int]:
        """How many of the first `genes` lie in each chunk."""
        genes = _validate.whole_number("genes", genes, 1, MAX_GENES)
        return [min(GENES_PER_CHUNK, genes - start) for start in range(0, genes, GENES_PER_CHUNK)]

    def key(self, index: int) -> str:
        return chunk_key("pool", _CODE, self.model, self.seed, index, GENES_PER_CHUNK)

    def chunks(self, genes: int, workers: Workers) -> Iterator[Arrays]:
        return workers.finished(
            Chunk(self.key(index), simulated, partial(tuple, (self, index, GENES_PER_CHUNK)))
            for index in range(len(self.sizes(genes)))
        )


def simulated(pool: Pool, index: int, count: int) -> Arrays:
    """One chunk. People of the first population come first, and alleles are those minor in it."""
    whole = pool.model.genes(count, _seeds.stream(pool.seed, "genes", index))
    genes = [_reduced(gene, pool.model, number) for number, gene in enumerate(whole)]
    return {name: np.concatenate([gene[name] for gene in genes]) for name in genes[0]}


def _reduced(gene: Haplotypes, model: TwoPopulations, number: int) -> Arrays:
    copies, surveyed, holds = 2 * model.people, 2 * min(SURVEYED, model.people), gene.derived
    cuts = list(pairwise([0, surveyed, copies, copies + surveyed, 2 * copies]))
    # Row by row, because NumPy counts along an axis ten times more slowly.
    counts = np.array([np.count_nonzero(row[a:b]) for row in holds for a, b in cuts], np.int32)
    counts = counts.reshape(-1, 4)
    turned = 2 * counts[:, :2].sum(axis=1) > copies
    counts[turned], holds[turned] = np.diff(cuts).T - counts[turned], ~holds[turned]
    is_common = counts[:, :2].sum(axis=1) >= COMMON * copies
    carriers = np.flatnonzero(holds[~is_common]) % (2 * copies) // 2
    markers = np.bitwise_count(holds[is_common].view(np.uint16)).view(np.int8)
    if len(markers):
        markers = markers[prune(markers[:, : model.people].T, min_maf=0, ploidy=2)]
    return {
        "gene": np.full(len(holds), number, np.int32),
        "position": gene.positions.astype(np.int32) + 1,
        "is_common": is_common,
        "counts": np.column_stack([counts[:, :2].sum(axis=1), counts[:, 2:].sum(axis=1)]),
        "surveyed_counts": counts[:, ::2],
        "carriers": carriers.astype(np.min_scalar_type(copies)),
        "marker_gene": np.full(len(markers), number, np.int32),
        "marker_bits": np.packbits(np.stack([markers > 0, markers > 1], axis=1), axis=2),
    }


def rare_variants(chunk: Arrays, people: int, maf: tuple[float, float], genes: int) -> Arrays:
    """Of a chunk's first `genes`, the variants whose MAF in the first population is in range."""
    uncommon = ~chunk["is_common"]
    counts, gene = chunk["counts"][uncommon], chunk["gene"][uncommon]
    frequency, sizes = counts[:, 0] / (2 * people), counts.sum(axis=1)
    kept = (frequency >= maf[0]) & (frequency <= maf[1]) & (gene < genes)
    return {
        "gene_starts": np.searchsorted(gene[kept], np.arange(genes + 1)),
        "position": chunk["position"][uncommon][kept],
        "starts": np.concatenate([[0], sizes[kept].cumsum()]),
        "carriers": chunk["carriers"][np.repeat(kept, sizes)],
    }


def genotypes_of(rare: Arrays, model: TwoPopulations, people: Places | None = None) -> Any:
    """The `rare_variants` as one sparse matrix, in these people or in everyone."""
    entries = (
        np.ones(len(rare["carriers"]), np.int8),
        rare["carriers"].astype(np.int32),
        rare["starts"].astype(np.int32),  # a copy, because summing duplicates rewrites it
    )
    matrix = scipy.sparse.csc_array(entries, shape=(2 * model.people, len(rare["position"])))
    matrix.sum_duplicates()
    return matrix if people is None else matrix[people]


def genes_of(rare: Arrays, model: TwoPopulations, people: Places | None = None) -> Iterator[Gene]:
    """`genotypes_of`, gene by gene."""
    matrix = genotypes_of(rare, model, people)
    for start, stop in zip(rare["gene_starts"][:-1], rare["gene_starts"][1:], strict=True):
        positions = rare["position"][start:stop]
        yield Gene(matrix[:, start:stop], positions=positions, region_length=model.gene_length)


def markers_of(chunk: Arrays, people: Places, genes: int) -> NDArray[np.int8]:
    """The pruned common markers of a chunk's first `genes`: people x markers."""
    bits = np.unpackbits(chunk["marker_bits"][chunk["marker_gene"] < genes], axis=2)
    return (bits[:, 0] + bits[:, 1]).take(people, axis=1).view(np.int8).T
