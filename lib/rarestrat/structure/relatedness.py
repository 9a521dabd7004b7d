"""Kinship and principal components.

`standardise="variants"` scales each variant by its binomial standard deviation, as EIGENSTRAT,
PLINK and GCTA do. `standardise="individuals"` gives the correlation between people's genotype
vectors, which Mathieson & McVean used. Constant variants are left out of both.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.linalg import LinearOperator, eigsh

from rarestrat import _parallel, _validate
from rarestrat._calls import Calls
from rarestrat._compile import compiled

Floats = NDArray[np.float64]

STANDARDISATIONS = ("variants", "individuals")
MAX_KINSHIP_PEOPLE = 30_000  # 7 GB
_VARIANTS_PER_PRODUCT = 2048
_NEGLIGIBLE = 1e-9  # an eigenvalue, relative to the largest


@dataclass(frozen=True, eq=False)
class PrincipalComponents:
    scores: Floats  # people x components; each column has length 1
    eigenvalues: Floats  # of the kinship matrix, descending
    n_variants: int  # used
    n_dropped: int  # constant, or above the frequency limit


class Relatedness:
    """A kinship matrix, whose decomposition is made once and only as far as it is needed."""

    matrix: Floats

    def __init__(self, n: int) -> None:
        self.n = n
        self._leading = np.empty(0), np.empty((n, 0))

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """All eigenvalues, descending, and their eigenvectors as columns."""
        matrix = self.matrix
        _parallel.checkpoint()
        values, vectors = np.linalg.eigh(matrix)
        self._leading = values[::-1], _oriented(vectors[:, ::-1])
        return self._leading

    def components(self, count: int) -> tuple[Floats, Floats]:
        """The leading part of `spectrum`."""
        count = _validate.whole_number(f"n_pcs, for {self.n:,} people,", count, 0, self.n - 1)
        if count > len(self._leading[0]):
            self._leading = self._lanczos(count) if count <= self.n / 20 else self.spectrum
        values, vectors = (part[..., :count] for part in self._leading)
        rank = np.count_nonzero(values > _NEGLIGIBLE * values.max(initial=0))
        if rank < count:
            raise ValueError(f"n_pcs is {count}, but these genotypes have only {rank} PCs")
        return values, vectors

    def _operator(self) -> Any:
        return self.matrix

    def _lanczos(self, count: int) -> tuple[Floats, Floats]:
        start = np.random.default_rng(0).standard_normal(self.n)
        values, vectors = eigsh(self._operator(), count, which="LA", v0=start, tol=1e-12)
        order = np.argsort(-values)
        return values[order], _oriented(vectors[:, order])


class GivenKinship(Relatedness):
    """A user's own matrix, for some of its people."""

    def __init__(self, matrix: ArrayLike, people: NDArray[np.bool_]) -> None:
        super().__init__(int(people.sum()))
        whole = _validate.finite_array("kinship", matrix)
        if whole.shape != (len(people),) * 2:
            raise ValueError(
                f"kinship must be {len(people)} x {len(people)}, a row and a column for each "
                f"individual; got shape {whole.shape}"
            )
        if not np.allclose(whole, whole.T, atol=1e-6 * np.abs(whole).max()):
            raise ValueError("kinship must be symmetric")
        self.matrix = whole if people.all() else whole[np.ix_(people, people)]


class GenotypeKinship(Relatedness):
    """The kinship that variants of minor allele frequency up to `max_maf` give.

    Either standardisation is scale (Gram - a b' - b a') scale, where Gram is the weighted
    product of the raw genotypes. They are never centred, so sparse ones stay sparse.
    """

    def __init__(self, calls: Calls, standardise: str, max_maf: float = 0.5) -> None:
        super().__init__(calls.n)
        self._calls = calls
        self._by_variant = (
            _validate.choice("standardise", standardise, STANDARDISATIONS) == "variants"
        )
        max_maf = _validate.number("max_maf", max_maf, 0, 0.5)
        maf = np.concatenate(
            list(calls.map(lambda block: np.where(block.varies, block.maf(calls.ploidy), np.nan)))
        )
        self.used = np.flatnonzero(maf <= max_maf)
        if not len(self.used):
            kind = "variant" if max_maf == 0.5 else f"rare variant (MAF up to {max_maf:g})"
            raise ValueError(f"no {kind} varies among the {calls.n:,} people analysed")
        if len(self.used) < 2 and not self._by_variant:
            raise ValueError("a correlation between individuals needs at least two variants")
        maf = maf[self.used]
        variance = calls.ploidy * maf * (1 - maf) if self._by_variant else np.ones(len(maf))
        self._weights = 1 / np.sqrt(variance * len(maf))
        self._carriers = calls.n * calls.ploidy * maf.sum()

    @cached_property
    def matrix(self) -> Floats:  # type: ignore[override]
        if self.n > MAX_KINSHIP_PEOPLE:
            raise ValueError(
                f"a kinship matrix is limited to {MAX_KINSHIP_PEOPLE:,} people; got {self.n:,}"
            )
        gram, sums = np.zeros((self.n, self.n)), np.zeros(self.n)
        for weighted in self._weighted_blocks():
            sums += weighted.sum(axis=0)
            few = np.diff(weighted.indptr) < self.n / 12
            rare, common = weighted[few], weighted[~few].toarray()
            by_variant, by_person = ((x.indptr, x.indices, x.data) for x in (rare, rare.tocsc()))
            _add_pairs(by_variant, by_person, gram)
            if len(common):
                gram += common.T @ common
        scale, a, b = self._centring(gram.sum(axis=1), gram.diagonal(), sums)
        for rows in _parallel.spans(self.n, 64):  # in place: the matrix may fill the memory
            some = slice(rows.start, rows.stop)
            gram[some] -= np.outer(a[some], b) + np.outer(b[some], a)
            gram[some] *= np.outer(scale[some], scale)
        return gram

    def _operator(self) -> Any:
        """The matrix, or just its action if the genotypes are smaller than it."""
        smaller = self.n <= MAX_KINSHIP_PEOPLE and self.n**2 <= 20 * self._carriers
        if smaller or "matrix" in vars(self):
            return self.matrix
        weighted = scipy.sparse.vstack(list(self._weighted_blocks()))
        row_sums = weighted.T @ weighted.sum(axis=1)
        scale, a, b = self._centring(row_sums, (weighted**2).sum(axis=0), weighted.sum(axis=0))

        def times(vector: Floats) -> Floats:
            x = scale * vector.ravel()
            return scale * (weighted.T @ (weighted @ x) - a * (b * x).sum() - b * (a * x).sum())

        return LinearOperator((self.n, self.n), times, dtype=np.float64)

    def _weighted_blocks(self) -> Iterator[Any]:
        for span in _parallel.spans(len(self.used), _VARIANTS_PER_PRODUCT):
            _parallel.checkpoint()
            some = slice(span.start, span.stop)
            yield self._calls.block(self.used[some]).matrix(self._weights[some])

    def _centring(
        self, row_sums: Floats, diagonal: Floats, weighted_sums: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Scale, a and b, from summaries of the Gram matrix and of the weighted genotypes."""
        if self._by_variant:
            means = row_sums / self.n
            return np.ones(self.n), means - means.mean() / 2, np.ones(self.n)
        means = weighted_sums * self._weights[0]
        variances = diagonal - means**2
        # Someone whose calls are all alike, say with no rare allele, is related to no one.
        scale = 1 / np.sqrt(np.where(variances > 1e-12 * diagonal, variances, np.inf))
        return scale, means, means / 2


def kinship(
    genotypes: Any,
    *,
    standardise: str = "variants",
    max_maf: float = 0.5,
    ploidy: int | None = None,
) -> Floats:
    """The people x people relationship matrix, whose diagonal is about 1."""
    calls = Calls(genotypes, ploidy).require_genotypes()
    return GenotypeKinship(calls, standardise, max_maf).matrix


def pca(
    genotypes: Any,
    n_pcs: int = 10,
    *,
    standardise: str = "variants",
    max_maf: float = 0.5,
    ploidy: int | None = None,
) -> PrincipalComponents:
    """The leading eigenvectors of `kinship`. The largest entry of each is positive."""
    calls = Calls(genotypes, ploidy).require_genotypes()
    related = GenotypeKinship(calls, standardise, max_maf)
    values, vectors = related.components(n_pcs)
    used = len(related.used)
    return PrincipalComponents(vectors.copy(), values.copy(), used, calls.n_variants - used)


@compiled
def _add_pairs(by_variant: Any, by_person: Any, gram: Floats) -> None:
    """Person by person, so that the row being added to stays in the cache."""
    starts, people, values = by_variant
    own_starts, variants, own_values = by_person
    for person in range(len(gram)):
        row = gram[person]
        for one in range(own_starts[person], own_starts[person + 1]):
            variant, value = variants[one], own_values[one]
            for other in range(np.uint64(starts[variant]), np.uint64(starts[variant + 1])):
                row[np.uint32(people[other])] += value * values[other]


def _oriented(vectors: Floats) -> Floats:
    return vectors * np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)
