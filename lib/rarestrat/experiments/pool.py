"""A pool of simulated genes, which serves every cohort, test and correction.

Of each gene it keeps the carriers of the variants that are uncommon in the first population, the
genotypes of its pruned common markers, and every variant's allele counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse
import tskit
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat.association.genes.carriers import Gene
from rarestrat.cache import Arrays
from rarestrat.experiments.chunks import Chunk, Workers, chunk_key
from rarestrat.simulate.two_populations import TwoPopulations
from rarestrat.structure.pruning import prune

GENES_PER_CHUNK = 100
MAX_GENES = 1_000_000
COMMON = 0.05  # MAF in the first population
SURVEYED = 1000  # people of each population in the paper's tables
_CODE = ("simulate/two_populations.py", "experiments/pool.py", "structure/pruning.py", "_seeds.py")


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
    trees = pool.model.genes(count, _seeds.stream(pool.seed, "genes", index))
    genes = [_reduced(tree, pool.model, number) for number, tree in enumerate(trees)]
    return {name: np.concatenate([gene[name] for gene in genes]) for name in genes[0]}


def _reduced(tree: tskit.TreeSequence, model: TwoPopulations, number: int) -> Arrays:
    copies = 2 * model.people
    carriers, common = [], []
    surveyed = 2 * min(SURVEYED, model.people)
    cuts = np.array([0, surveyed, copies, copies + surveyed, 2 * copies])
    counts = np.empty((tree.num_sites, 4), np.int32)
    is_common = np.zeros(tree.num_sites, bool)
    for site, variant in enumerate(tree.variants(copy=False)):
        holds = variant.genotypes != 0
        in_first = np.count_nonzero(holds[:copies])
        holders = np.flatnonzero(holds if 2 * in_first <= copies else ~holds)
        counts[site] = np.diff(holders.searchsorted(cuts))
        is_common[site] = min(in_first, copies - in_first) >= COMMON * copies
        if is_common[site]:
            common.append(holds[0::2].view(np.int8) + holds[1::2].view(np.int8))
        else:
            carriers.append(holders // 2)
    markers = np.reshape(common, (-1, copies)).astype(np.int8)
    linkage = 0.0
    if len(markers):
        markers = markers[prune(markers[:, : model.people].T, min_maf=0, ploidy=2)]
        linkage = np.sum(np.corrcoef(markers[:, : model.people]) ** 2) if len(markers) else 0.0
    return {
        "gene": np.full(tree.num_sites, number, np.int32),
        "position": tree.sites_position.astype(np.int32) + 1,
        "is_common": is_common,
        "counts": np.column_stack([counts[:, :2].sum(axis=1), counts[:, 2:].sum(axis=1)]),
        "surveyed_counts": counts[:, ::2],
        "carriers": np.concatenate([[], *carriers]).astype(np.min_scalar_type(copies)),
        "marker_gene": np.full(len(markers), number, np.int32),
        "marker_bits": np.packbits(np.stack([markers > 0, markers > 1], axis=1), axis=2),
        "linkage": np.array([linkage]),  # the sum of r^2 over all pairs of the gene's markers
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


def genes_of(rare: Arrays, model: TwoPopulations) -> Iterator[Gene]:
    """Each gene of `rare_variants`, in all the people of both populations."""
    entries = (
        np.ones(len(rare["carriers"]), np.int8),
        rare["carriers"].astype(np.int32),
        rare["starts"],
    )
    matrix = scipy.sparse.csc_array(entries, shape=(2 * model.people, len(rare["position"])))
    matrix.sum_duplicates()
    for start, stop in zip(rare["gene_starts"][:-1], rare["gene_starts"][1:], strict=True):
        positions = rare["position"][start:stop]
        yield Gene(matrix[:, start:stop], positions=positions, region_length=model.gene_length)


def markers_of(chunk: Arrays, people: NDArray[np.intp], genes: int) -> NDArray[np.int8]:
    """The pruned common markers of a chunk's first `genes`: people x markers."""
    bits = np.unpackbits(chunk["marker_bits"][chunk["marker_gene"] < genes], axis=2)
    return (bits[:, 0] + bits[:, 1]).take(people, axis=1).view(np.int8).T
