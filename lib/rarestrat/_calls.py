"""Users' genotype matrices, checked once and read in blocks of variants.

A matrix is individuals x variants, dense or sparse, and counts alleles: 0 or 1 if haploid, 0 to 2
if diploid. NaN is a missing call, and stands for the mean of the variant's other calls.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from rarestrat import _parallel, _validate
from rarestrat._block import Block

_CALLS_PER_BLOCK = 1_000_000


class Calls:
    """A genotype matrix. Unless `ploidy` is given, it is diploid if any call exceeds 1."""

    def __init__(self, genotypes: Any, ploidy: int | None = None) -> None:
        self.labels = genotypes.columns if isinstance(genotypes, pd.DataFrame) else None
        self._by_variant = _checked(genotypes).T
        self.n_variants, self.n = self._by_variant.shape
        self._people: NDArray[np.intp] | None = None
        if ploidy is None:
            self.ploidy = 2 if self._exceeds_one() else 1
        else:
            self.ploidy = _validate.whole_number("ploidy", ploidy, 1, 2)

    def of(self, people: NDArray[np.bool_]) -> Calls:
        """The same variants in some of the people."""
        some = copy.copy(self)
        if not people.all():
            some._people, some.n = np.flatnonzero(people), int(people.sum())
        return some

    def columns(self, variants: NDArray[Any]) -> Any:
        """Some of the variants, as a genotype matrix."""
        raw = self._by_variant[variants]
        return (raw if self._people is None else raw[:, self._people]).T

    def block(self, variants: range | NDArray[np.intp]) -> Block:
        rows = slice(variants.start, variants.stop) if isinstance(variants, range) else variants
        raw = self._by_variant[rows]
        return Block(raw if self._people is None else raw[:, self._people])

    def map[Result](
        self, work: Callable[[Block], Result], *, pieces: int = 1, width: int = 64
    ) -> Iterator[Result]:
        """Apply `work` to each of at least `pieces` blocks, on all cores, in order.

        `width` is about how many numbers the work makes for each variant.
        """
        step = max(_CALLS_PER_BLOCK // (self._entries().size // self.n_variants + width), 32)
        step = min(step, max(self.n_variants // pieces, 1))
        spans = _parallel.spans(self.n_variants, step)
        workers = 1 if step == self.n_variants else None
        return _parallel.in_order(lambda span: work(self.block(span)), spans, workers)

    def require_genotypes(self) -> Calls:
        """Refuse values that cannot be allele counts."""
        entries = self._entries()
        for extreme in (np.fmin, np.fmax):
            found = extreme.reduce(entries, axis=None, initial=0)
            if not 0 <= found <= self.ploidy:
                raise ValueError(
                    f"genotypes must count alleles, from 0 to {self.ploidy}, with NaN for a "
                    f"missing call; found {found:g}"
                )
        return self

    def _entries(self) -> NDArray[Any]:
        matrix = self._by_variant
        return matrix.data if scipy.sparse.issparse(matrix) else matrix

    def _exceeds_one(self) -> bool:
        entries = self._entries()
        highest = np.fmax.reduce(entries, axis=None, initial=0)
        return bool(highest > 1 and (highest < np.inf or (entries[entries > 1] < np.inf).any()))


def _checked(genotypes: Any) -> Any:
    sparse = scipy.sparse.issparse(genotypes)
    plain = genotypes if sparse else _validate.numeric_array("genotypes", genotypes, compact=True)
    if plain.ndim == 1:
        plain = plain.reshape(-1, 1)
    if plain.ndim != 2 or 0 in plain.shape:
        raise ValueError(
            "genotypes must be a matrix of individuals x variants, with at least one of each; "
            f"got shape {plain.shape}"
        )
    if sparse:
        plain = scipy.sparse.csc_array(plain)
        if not plain.has_canonical_format:
            plain = plain.copy()
            plain.sum_duplicates()
    return plain
