"""A cohort's principal components, from a panel of markers.

Whether a PC finds two populations depends on the number of markers, so the panel has a size of
its own, whatever the number of genes tested. It is either taken from a pool, which takes
a minute, or drawn from the law that the pool's PCs follow, which takes none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy import linalg

from rarestrat import _seeds, _validate, cache
from rarestrat.experiments.chunks import Chunk, Workers, chunk_key
from rarestrat.experiments.pool import (
    COMMON,
    GENES_PER_CHUNK,
    Pool,
    genotypes_of,
    markers_of,
    rare_variants,
)
from rarestrat.simulate.cohort import Cohort
from rarestrat.simulate.two_populations import TwoPopulations
from rarestrat.structure.relatedness import pca

Floats = NDArray[np.float64]

MAX_PCS = 20
_CODE = ("experiments/ancestry.py", "structure/relatedness.py")
_PILOT_GENES = 2 * GENES_PER_CHUNK


@dataclass(frozen=True)
class Panel:
    """The markers of so many `genes`, with PCs from the `source` "pool" or "theory".

    The `variants` "common" are the paper's: the pruned common ones of the tested genes. "all"
    adds the other variants that have two or more copies in the cohort. It takes them from
    further genes, so that no gene corrects itself.
    """

    genes: int = 10_000
    source: str = "theory"
    variants: str = "common"

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "genes", _validate.whole_number("the panel's genes", self.genes, 10)
        )
        _validate.choice("source of the panel", self.source, ("pool", "theory"))
        _validate.choice("variants of the panel", self.variants, ("common", "all"))

    def components(self, pool: Pool, cohort: Cohort, workers: Workers) -> Floats:
        """People x up to twenty PCs."""
        count = min(MAX_PCS, cohort.cases + cohort.controls - 3)
        key = chunk_key("pcs", _CODE, pool.key(0), cohort, self)
        if (stored := cache.load(key)) is None:
            if self.source == "pool":
                scores = pca(self.genotypes(pool, cohort, workers), count, ploidy=2).scores
            else:
                fst, markers = self.law(pool, cohort, workers)
                rng = _seeds.stream(pool.seed, "PCs", cohort.cases, cohort.n_external)
                scores = spiked_components(cohort.is_external, fst, markers, count, rng)
            cache.store(key, stored := {"scores": scores})
        return stored["scores"]

    def genotypes(self, pool: Pool, cohort: Cohort, workers: Workers) -> Any:
        """People x markers."""
        if self.variants == "common":
            return np.vstack([x.T for x, _ in self._parts(pool, cohort, workers, self.genes)]).T
        further = Pool(pool.model, _seeds.fixed(_seeds.stream(pool.seed, "further genes")))
        parts = self._parts(further, cohort, workers, self.genes)
        return scipy.sparse.hstack([part for part, _ in parts], format="csc")

    def law(self, pool: Pool, cohort: Cohort, workers: Workers) -> tuple[float, float]:
        """The two numbers that set the PCs' law: F_ST, and the number of independent markers."""

        def inputs() -> tuple[Any, ...]:
            return pool.model, list(self._parts(pool, cohort, workers, _PILOT_GENES))

        key = chunk_key("pilot", _CODE, pool.key(0), cohort, self.variants)
        (found,) = workers.finished([Chunk(key, _piloted, inputs)])
        return float(found["fst"]), float(found["markers"]) * self.genes

    def _parts(
        self, pool: Pool, cohort: Cohort, workers: Workers, genes: int
    ) -> Iterator[tuple[Any, NDArray[Any]]]:
        """Each chunk's markers, and their genes."""
        people = cohort.members(pool.model.people)
        for chunk, size in zip(pool.chunks(genes, workers), pool.sizes(genes), strict=True):
            part, gene = markers_of(chunk, people, size), chunk["marker_gene"]
            gene = gene[gene < size]
            if self.variants == "all":
                rare = rare_variants(chunk, pool.model.people, (0, COMMON), size)
                others = genotypes_of(rare, pool.model, people)
                shared = others.sum(axis=0) >= 2
                part = scipy.sparse.hstack([scipy.sparse.csc_array(part), others[:, shared]], "csc")
                gene = np.r_[gene, np.repeat(np.arange(size), np.diff(rare["gene_starts"]))[shared]]
            yield part, gene


def _piloted(model: TwoPopulations, parts: list[tuple[Any, NDArray[Any]]]) -> cache.Arrays:
    """Markers that are linked count for fewer than they are."""
    markers, linkage = 0, 0.0
    for part, gene in parts:
        calls = (part.toarray() if scipy.sparse.issparse(part) else part).T
        varies = np.ptp(calls, axis=1) > 0
        markers += int(varies.sum())
        for number in np.unique(gene[varies]):
            linkage += np.sum(np.corrcoef(calls[varies & (gene == number)]) ** 2)
    if not markers:
        raise ValueError("these genes have no markers, so there are no PCs")
    in_a_gene = markers**2 / linkage / _PILOT_GENES
    return {"fst": np.array(model.expected_fst), "markers": np.array(in_a_gene)}


def spiked_components(
    in_second: NDArray[np.bool_], fst: float, markers: float, count: int, rng: np.random.Generator
) -> Floats:
    """The leading PCs of two homogeneous groups at so many independent markers, without any.

    Their kinship is a Wishart matrix whose covariance is raised along the contrast between the
    groups. In a basis that starts with that contrast, such a matrix is the square of a bidiagonal
    one with independent chi entries, and the rest of the basis is a uniformly random frame.
    """
    n, share = len(in_second), in_second.mean()
    size = min(n - 1, int(markers))
    if size <= count:
        raise ValueError(
            f"a panel of {markers:.0f} independent markers is too small for {count} PCs"
        )
    diagonal = rng.chisquare(markers - np.arange(size))
    below = rng.chisquare(n - 2 - np.arange(size - 1))
    beside = np.sqrt(diagonal[:-1] * below)
    diagonal[1:] += below
    spike = 1 + 4 * n * share * (1 - share) * fst / (1 - fst)
    diagonal[0], beside[0] = diagonal[0] * spike, beside[0] * np.sqrt(spike)
    leading = linalg.eigh_tridiagonal(
        diagonal, beside, select="i", select_range=(size - count, size - 1)
    )[1][:, ::-1]
    contrast = in_second if 0 < share < 1 else rng.standard_normal(n)
    frame, triangle = np.linalg.qr(
        np.column_stack([np.ones(n), contrast, rng.standard_normal((n, count))])
    )
    frame *= np.sign(triangle.diagonal())
    return frame[:, 1:] @ np.vstack([leading[:1], np.linalg.qr(leading[1:], mode="r")])
