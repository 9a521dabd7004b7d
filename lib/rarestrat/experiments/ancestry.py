"""A cohort's principal components, from a panel of pruned common markers.

Whether a PC finds two populations depends on the number of markers, so the panel has a size of
its own, whatever the number of genes tested. It is either taken from the pool, which takes
minutes, or drawn from the law that the pool's PCs follow, which takes none.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from rarestrat import _seeds, _validate, cache
from rarestrat.experiments.chunks import Workers, chunk_key
from rarestrat.experiments.pool import GENES_PER_CHUNK, Pool, markers_of
from rarestrat.simulate.cohort import Cohort
from rarestrat.structure.relatedness import pca

Floats = NDArray[np.float64]

MAX_PCS = 20
_CODE = ("experiments/ancestry.py", "structure/relatedness.py")
_PILOT_GENES = 3 * GENES_PER_CHUNK


@dataclass(frozen=True)
class Panel:
    """The markers of so many `genes`, with PCs from the `source` "pool" or "theory"."""

    genes: int = 10_000
    source: str = "theory"

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "genes", _validate.whole_number("the panel's genes", self.genes, 10)
        )
        _validate.choice("source of the panel", self.source, ("pool", "theory"))

    def components(self, pool: Pool, cohort: Cohort, workers: Workers) -> Floats:
        """People x up to twenty PCs."""
        count = min(MAX_PCS, cohort.cases + cohort.controls - 3)
        key = chunk_key("pcs", _CODE, pool.key(0), cohort, self, _PILOT_GENES)
        if (stored := cache.load(key)) is None:
            method = self._from_pool if self.source == "pool" else self._from_theory
            cache.store(key, stored := {"scores": method(pool, cohort, workers, count)})
        return stored["scores"]

    def _from_pool(self, pool: Pool, cohort: Cohort, workers: Workers, count: int) -> Floats:
        markers = partial(markers_of, people=cohort.members(pool.model.people))
        chunks = zip(pool.chunks(self.genes, workers), pool.sizes(self.genes), strict=True)
        panel = np.vstack([markers(chunk, genes=genes).T for chunk, genes in chunks]).T
        return pca(panel, count, ploidy=2).scores

    def _from_theory(self, pool: Pool, cohort: Cohort, workers: Workers, count: int) -> Floats:
        pilot = list(pool.chunks(_PILOT_GENES, workers))
        markers = sum(len(chunk["marker_gene"]) for chunk in pilot)
        if not markers:
            raise ValueError("these genes have no common variants, so there are no PCs")
        # Markers that are still a little linked count for fewer than they are.
        independent = markers**2 / sum(chunk["linkage"].sum() for chunk in pilot)
        effective = independent * self.genes / (len(pilot) * GENES_PER_CHUNK)
        rng = _seeds.stream(pool.seed, "PCs", cohort.cases, cohort.controls, cohort.n_external)
        return spiked_components(cohort.is_external, pool.model.expected_fst, effective, count, rng)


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
