"""A gene as its carriers. Everything after this follows them, and not the size of the sample."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate
from rarestrat._compile import compiled
from rarestrat.association.genes.null_model import NullModel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_VARIANTS = 10_000
MAX_REGION = 20_000_000


@dataclass(frozen=True, eq=False)
class Gene:
    """Genotypes (individuals x variants, 0 to 2, NaN if missing), and what else a test may need.

    `positions` are in base pairs, in any order. With `region_length` they count from 1 at the
    region's start; without it, the region runs from the first variant to the last. `weights`
    are what the weighting "custom" uses.
    """

    genotypes: Any
    _: KW_ONLY
    positions: ArrayLike | None = None
    region_length: int | None = None
    weights: ArrayLike | None = None
    name: Any = None


class Untestable(Exception):
    """Valid input that leaves nothing to test. The message is the reason."""


@dataclass(eq=False)
class Carriers:
    """The minor alleles of a gene's variable sites, listed by carrier and then by variant."""

    people: Integers  # each carrier's place among those analysed
    carrier: Integers  # these three describe each entry
    variant: Integers
    dosage: Floats
    imputed: NDArray[np.bool_] | None  # whether an entry stands for a missing call
    counts: Floats  # of each variant's minor allele
    positions: Floats | None
    region_length: int
    weights: Floats | None

    @property
    def n_carriers(self) -> int:
        """People with a called minor allele."""
        if self.imputed is None:
            return len(self.people)
        return len(np.unique(self.carrier[~self.imputed]))

    def by_variant(self, values: NDArray[Any]) -> Floats:
        """Genotypes' x values, where `values` has a row for each carrier."""
        return summed_rows(self.variant, self.carrier, self.dosage, values, len(self.counts))

    def by_carrier(self, weights: Floats) -> Floats:
        """Genotypes x weights."""
        burden: Any = np.bincount(self.carrier, self.dosage * weights[self.variant])
        return burden

    def gram(self, values: Floats) -> Floats:
        """Genotypes' x diag(values) x genotypes."""
        return _gram(self.carrier, self.variant, self.dosage, values, len(self.counts))

    def row_keys(self, labels: Floats, dosage: Floats | None = None) -> NDArray[np.uint64]:
        """A hash of each carrier's (label of the variant, dosage) pairs; 0 if there is none."""
        dosage = self.dosage if dosage is None else dosage
        return _keys(self.carrier, self.variant, dosage, labels.view(np.uint64), len(self.people))

    def in_canonical_order(self, null: NullModel) -> tuple[Carriers, int]:
        """Carriers in an order set by what they carry, and a hash of the gene.

        Random draws then fall on the same people however the input was ordered.
        """
        marks = [self.counts, self.positions, self.weights]
        colours = sum(np.round(x, 9) * np.pi**k for k, x in enumerate(marks) if x is not None)
        chances = null.fitted[self.people].astype(np.float32).astype(np.float64)
        bits = (np.asarray(colours).view(np.uint64), chances.view(np.uint64))
        keys = _refined(self.carrier, self.variant, self.dosage.round(9), *bits)
        order = np.lexsort((null.trait[self.people], self.variant[self.first_entries], keys))
        carrier = np.argsort(order)[self.carrier]
        entries = np.argsort(carrier, kind="stable")
        imputed = None if self.imputed is None else self.imputed[entries]
        parts = (carrier[entries], self.variant[entries], self.dosage[entries], imputed)
        rest = (self.counts, self.positions, self.region_length, self.weights)
        return Carriers(self.people[order], *parts, *rest), int(keys.sum())

    @cached_property
    def first_entries(self) -> Integers:
        return np.searchsorted(self.carrier, np.arange(len(self.people)))


def read_gene(gene: Gene, null: NullModel, max_maf: float) -> Carriers:
    """Count minor alleles among the people analysed, and drop the sites that do not vary."""
    person, variant, dosage, size = _entries(gene.genotypes, null.n_given)
    if hasattr(gene.genotypes, "columns"):
        columns = gene.genotypes.columns.to_series()
        _validate.same_order(
            "variants", genotypes=columns, positions=gene.positions, weights=gene.weights
        )
    if null.n < null.n_given:
        kept = null.place[person] >= 0
        person, variant, dosage = null.place[person[kept]], variant[kept], dosage[kept]
    positions, weights = (_per_variant(x, getattr(gene, x), size) for x in ("positions", "weights"))
    imputed = None
    # Only with a missing call or many carriers can there be anything to fill, turn or drop.
    if 2 * np.bincount(variant, minlength=1).max() > null.n or np.isnan(dosage.sum()):
        person, variant, dosage, imputed = _as_minor(person, variant, dosage, size, null.n)
    counts: Any = np.bincount(variant, dosage, size)
    used = (counts > 0) & (counts / (2 * null.n) <= max_maf)
    length = 0
    if positions is not None:
        positions, length = _in_region(positions, gene.region_length, used)
    if not used.any():
        limit = "" if max_maf == 0.5 else f" with a MAF up to {max_maf:g}"
        raise Untestable(f"no variant{limit} varies among the people analysed")
    _validate.whole_number("the number of variants in a gene", int(used.sum()), 1, MAX_VARIANTS)
    if not used.all():
        kept = used[variant]
        person, variant, dosage = person[kept], (np.cumsum(used) - 1)[variant[kept]], dosage[kept]
        counts, imputed = counts[used], None if imputed is None else imputed[kept]
        positions, weights = (None if x is None else x[used] for x in (positions, weights))
    people, carrier, order = _by_person(person, variant, len(counts))
    entries = (variant[order], dosage[order], None if imputed is None else imputed[order])
    return Carriers(people, carrier, *entries, counts, positions, length, weights)


def _entries(genotypes: Any, n: int) -> tuple[Integers, Integers, Floats, int]:
    sparse = scipy.sparse.issparse(genotypes)
    matrix: Any = (
        genotypes if sparse else _validate.numeric_array("genotypes", genotypes, compact=True)
    )
    matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or matrix.shape[0] != n:
        raise ValueError(
            f"genotypes must have a row for each of the {n:,} individuals in status; "
            f"got shape {matrix.shape}"
        )
    size = matrix.shape[1]
    if sparse:
        matrix = matrix.tocsc()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        variant, kept = np.repeat(np.arange(size), np.diff(matrix.indptr)), matrix.data != 0
        person, variant, dosage = matrix.indices[kept], variant[kept], matrix.data[kept]
    else:
        by_column = matrix.flags.f_contiguous
        flat = matrix.ravel("F" if by_column else "C")
        places = _nonzero_places(flat) if flat.dtype == np.float64 else np.flatnonzero(flat != 0)
        dosage = flat[places]
        person, variant = np.divmod(places, n)[::-1] if by_column else np.divmod(places, size or 1)
    if (wrong := (dosage < 0) | (dosage > 2)).any():
        at = wrong.argmax()
        raise ValueError(
            f"dosages must be from 0 to 2, with NaN for a missing call; found {dosage[at]:g} "
            f"for individual {person[at]}, variant {variant[at]}"
        )
    return person.astype(np.int64), variant, dosage.astype(np.float64), size


def _as_minor(
    person: Integers, variant: Integers, dosage: Floats, size: int, n: int
) -> tuple[Integers, Integers, Floats, NDArray[np.bool_] | None]:
    """Fill missing calls with the mean, turn to the other allele if rarer, and drop constants."""
    missing = np.isnan(dosage)
    called = np.maximum(n - np.bincount(variant, missing, size), 1)
    means = np.bincount(variant, np.where(missing, 0, dosage), size) / called
    dosage = np.where(missing, means[variant], dosage)
    differ = np.bincount(variant, np.abs(dosage - means[variant]) > 1e-9, size) > 0
    varies = (means > 0) & (differ | (np.bincount(variant, minlength=size) < n))
    parts = [[x[(varies & (means <= 1))[variant]] for x in (person, variant, dosage, missing)]]
    order = np.argsort(variant, kind="stable")
    starts = np.searchsorted(variant[order], np.arange(size + 1))
    for turned in np.flatnonzero(varies & (means > 1)):
        own = order[starts[turned] : starts[turned + 1]]
        column, filled = np.full(n, 2.0), np.zeros(n, bool)
        column[person[own]], filled[person[own]] = 2 - dosage[own], missing[own]
        people = np.flatnonzero(column)
        parts.append([people, np.full(len(people), turned), column[people], filled[people]])
    person, variant, dosage, missing = map(np.concatenate, zip(*parts, strict=True))
    return person, variant, dosage, missing if missing.any() else None


def _per_variant(name: str, values: ArrayLike | None, size: int) -> Floats | None:
    if values is None:
        return None
    array = _validate.finite_array(name, values)
    if array.shape != (size,):
        raise ValueError(
            f"{name} must hold a value for each of the {size} variants; got {array.shape}"
        )
    return array


def _in_region(
    positions: Floats, length: int | None, used: NDArray[np.bool_]
) -> tuple[Floats, int]:
    if (positions != positions.round()).any():
        raise ValueError("positions must be whole numbers of base pairs")
    if length is None:
        positions = positions - positions[used].min(initial=np.inf) + 1
        length = int(positions[used].max(initial=1))
    length = _validate.whole_number("the region's length", length, 1, MAX_REGION)
    if (outside := used & ((positions < 1) | (positions > length))).any():
        raise ValueError(
            f"with region_length, positions count from 1 to {length:,} within the region; "
            f"found {positions[outside][0]:,.0f}"
        )
    return positions, length


@compiled
def summed_rows(
    target: Integers, source: Integers, factor: Floats, values: NDArray[Any], size: int
) -> Floats:
    """For each entry, add factor x values[source] to row `target` of the result."""
    sums = np.zeros((size, values.shape[1]))
    for entry in range(len(target)):
        into, row, times = sums[target[entry]], values[source[entry]], factor[entry]
        for column in range(len(into)):
            into[column] += times * row[column]
    return sums


@compiled
def _nonzero_places(flat: Floats) -> Integers:
    """In one pass, where NumPy takes two. Reading the zeros is most of a quick test's time."""
    bits, places = flat.view(np.uint64), [0][:0]
    for start in range(0, len(flat), 32):
        seen = np.uint64(start + 32 > len(flat))
        if not seen:
            for step in range(32):
                seen |= bits[np.uint64(start + step)]
        if seen:
            for place in range(start, min(start + 32, len(flat))):
                if flat[place] != 0:
                    places.append(place)
    return np.array(places)


@compiled
def _by_person(person: Integers, variant: Integers, size: int) -> tuple[Integers, ...]:
    """The distinct people, each entry's number among them, and the order that sorts entries."""
    order = np.argsort(person * size + variant, kind="mergesort")
    people, carrier, count = np.empty(len(order), np.int64), np.empty(len(order), np.int64), 0
    for entry in range(len(order)):
        if count == 0 or person[order[entry]] != people[count - 1]:
            people[count] = person[order[entry]]
            count += 1
        carrier[entry] = count - 1
    return people[:count], carrier, order


@compiled
def _gram(
    carrier: Integers, variant: Integers, dosage: Floats, values: Floats, size: int
) -> Floats:
    gram, first = np.zeros((size, size)), 0
    for entry in range(len(carrier)):
        if carrier[entry] != carrier[first]:
            first = entry
        weight = values[carrier[entry]] * dosage[entry]
        gram[variant[entry], variant[entry]] += weight * dosage[entry]
        for other in range(first, entry):
            gram[variant[entry], variant[other]] += weight * dosage[other]
            gram[variant[other], variant[entry]] += weight * dosage[other]
    return gram


@compiled
def _mixed(bits: np.uint64) -> np.uint64:
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93) + np.uint64(1)
    return bits


@compiled
def _keys(
    target: Integers, source: Integers, dosage: Floats, colours: NDArray[np.uint64], size: int
) -> NDArray[np.uint64]:
    keys, bits = np.zeros(size, np.uint64), dosage.view(np.uint64)
    for entry in range(len(target)):
        if dosage[entry] > 0:
            keys[target[entry]] += _mixed(_mixed(colours[source[entry]]) + bits[entry])
    return keys


@compiled
def _refined(
    carrier: Integers,
    variant: Integers,
    dosage: Floats,
    variants: NDArray[np.uint64],
    carriers: NDArray[np.uint64],
) -> NDArray[np.uint64]:
    """Colour carriers by their variants, and variants by their carriers, a few times over."""
    variants, carriers = variants.copy(), carriers.copy()
    for _ in range(3):
        for place, key in enumerate(_keys(carrier, variant, dosage, variants, len(carriers))):
            carriers[place] += key
        for place, key in enumerate(_keys(variant, carrier, dosage, carriers, len(variants))):
            variants[place] += key
    return carriers
