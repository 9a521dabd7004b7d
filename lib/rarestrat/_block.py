"""A block of variants, held as its carriers, so that work follows them and not the sample size."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from rarestrat._compile import compiled

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]

_READ_AS_THEY_ARE = [np.dtype(kind) for kind in (np.int8, np.int64, np.float32, np.float64)]


class Block:
    """Variants (rows) in people (columns), from a dense array or a CSR array without duplicates.

    A missing call (NaN) becomes the mean of the variant's other calls. A variant with a negative
    or infinite call is `invalid`, and is read as all zero.
    """

    def __init__(self, raw: Any) -> None:
        self.size, self.n = raw.shape
        if scipy.sparse.issparse(raw):
            self.starts, self.people = raw.indptr.astype(np.uint32), raw.indices.astype(np.uint32)
            self.values = raw.data.astype(np.float64)
        else:
            kind = raw.dtype if raw.dtype in _READ_AS_THEY_ARE else np.float64
            raw = np.ascontiguousarray(raw, kind)
            count = np.count_nonzero(raw if raw.itemsize == 1 else raw != 0)
            self.starts, self.people, self.values = _nonzeros(raw, count)
        self._missing = np.isnan(self.values) if raw.dtype.kind == "f" else None
        summary = _summarise(self.starts, self.values, self.n)
        self.total, self.squares, self.highest, self.called = summary[:4]
        self.varies, self.invalid = summary[4:] > 0
        self.mean = self.total / self.n

    @cached_property
    def spread(self) -> Floats:
        """Each variant's sum of squares about its mean; NaN if it is constant."""
        spread = self.squares - self.total * self.mean
        return np.where(self.varies & (spread > 0), spread, np.nan)

    def frequency(self, ploidy: int) -> Floats:
        """The counted allele's frequency; NaN for a column that cannot be a genotype."""
        return self._share(self.total, ploidy)

    def maf(self, ploidy: int) -> Floats:
        # From counts, because 1 - 0.96 lies just above 0.04.
        return self._share(np.minimum(self.total, ploidy * self.n - self.total), ploidy)

    def matrix(self, weights: Floats | None = None) -> Any:
        """As a CSR array, with each variant multiplied by its weight."""
        if weights is None:
            return self._like(self.values)
        return self._like(self.values * np.repeat(weights, np.diff(self.starts)))

    def missing(self) -> Any:
        """A CSR array that marks the missing calls, or None if there is none."""
        if self._missing is None or not self._missing.any():
            return None
        return self._like(self._missing.astype(np.float64))

    def times(self, columns: NDArray[Any]) -> NDArray[Any]:
        """The product with a people x anything matrix, in that matrix's precision."""
        values = self.values.astype(columns.dtype, copy=False)
        if columns.shape[1] > 32 and len(values) > 0.3 * self.size * self.n:
            return self._like(values).toarray() @ columns
        return _product(self.starts, self.people, values, np.ascontiguousarray(columns))

    def _share(self, count: Floats, ploidy: int) -> Floats:
        genotype = (self.called > 0) & (self.highest <= ploidy) & ~self.invalid
        return np.where(genotype, count / (ploidy * self.n), np.nan)

    def _like(self, entries: NDArray[Any]) -> Any:
        places = (self.people.view(np.int32), self.starts.view(np.int32))
        return scipy.sparse.csr_array((entries, *places), (self.size, self.n))


@compiled
def _nonzeros(raw: NDArray[Any], count: int) -> tuple[Indices, Indices, Floats]:
    size, n = raw.shape
    starts, people = np.zeros(size + 1, np.uint32), np.empty(count + 1, np.uint32)
    values, filled = np.empty(count), np.uint64(0)
    for variant in range(size):
        row, first = raw[variant], filled
        for person in range(np.uint64(n)):
            people[filled] = person  # kept only for a carrier, which needs no branch
            filled += np.uint64(row[person] != 0)
        for entry in range(first, filled):
            values[entry] = row[people[entry]]
        starts[variant + 1] = filled
    return starts, people[:count], values


@compiled
def _summarise(starts: Indices, values: Floats, n: int) -> Floats:
    """Mend `values`. Rows: total, squares, highest, called, varies, invalid."""
    summary = np.zeros((6, len(starts) - 1))
    for variant in range(len(starts) - 1):
        calls = values[starts[variant] : starts[variant + 1]]
        total, squares, highest, called = 0.0, 0.0, 0.0, n
        lowest = 0.0 if len(calls) < n else np.inf
        for call in calls:
            if np.isnan(call):
                called -= 1
            else:
                total, squares = total + call, squares + call * call
                lowest = call if call < lowest else lowest
                highest = call if call > highest else highest
        if lowest < 0 or squares == np.inf:
            for entry in range(len(calls)):
                calls[entry] = 0.0
            summary[3, variant], summary[5, variant] = called, 1
            continue
        if called < n:
            mean = total / max(called, 1)
            for entry in range(len(calls)):
                if np.isnan(calls[entry]):
                    calls[entry] = mean
            total, squares = mean * n, squares + (n - called) * mean * mean
        summary[0, variant], summary[1, variant], summary[2, variant] = total, squares, highest
        summary[3, variant], summary[4, variant] = called, lowest < highest
    return summary


@compiled
def _product(
    starts: Indices, people: Indices, values: NDArray[Any], columns: NDArray[Any]
) -> NDArray[Any]:
    """Several times faster than SciPy's, because four carriers share each pass over a row."""
    product = np.zeros((len(starts) - 1, columns.shape[1]), columns.dtype)
    for variant in range(len(product)):
        row, at, end = product[variant], np.int64(starts[variant]), np.int64(starts[variant + 1])
        while at + 4 <= end:
            a, b, c, d = people[at], people[at + 1], people[at + 2], people[at + 3]
            w, x, y, z = values[at], values[at + 1], values[at + 2], values[at + 3]
            for k in range(len(row)):
                row[k] += (w * columns[a, k] + x * columns[b, k]) + (
                    y * columns[c, k] + z * columns[d, k]
                )
            at += 4
        for entry in range(at, end):
            a, w = people[entry], values[entry]
            for k in range(len(row)):
                row[k] += w * columns[a, k]
    return product
