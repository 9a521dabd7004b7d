"""The lattice population of Mathieson & McVean 2012.

Haploid individuals are sampled from a square grid of demes. Time runs backwards, in units in
which two lineages in one deme coalesce at rate 1. A lineage moves to each of its two to four
neighbours at rate `migration` / 2. In msprime's terms: ploidy 1, demes of size 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarestrat import _seeds, _validate
from rarestrat.simulate.genealogies import Genealogies
from rarestrat.simulate.risk import MAX_SIZE, checked_risk

MAX_INDIVIDUALS = 1_000_000
MIGRATION_RANGE = (1e-6, 1000.0)
# Keeps one genealogy, which cannot be interrupted, to about a second.
MAX_MIGRATION_TIMES_DEMES = 4e6


@dataclass(frozen=True)
class Lattice:
    """A `size` x `size` grid of demes, and the individuals sampled from it.

    `per_deme` is one count for all demes, or a `size` x `size` array of counts. A deme with no
    sample still carries migrating lineages. Individuals are in row-major order of their demes.
    """

    size: int = 20
    per_deme: Any = 2
    migration: float = 0.01

    def __post_init__(self) -> None:
        size = _validate.whole_number("size", self.size, 1, MAX_SIZE)
        lowest, highest = MIGRATION_RANGE
        highest = min(highest, MAX_MIGRATION_TIMES_DEMES // size**2)
        migration = _validate.number("migration", self.migration, lowest, highest)
        object.__setattr__(self, "size", size)
        object.__setattr__(self, "migration", migration)
        object.__setattr__(self, "per_deme", _checked_counts(self.per_deme, size))
        if not 2 <= self.n_individuals <= MAX_INDIVIDUALS:
            raise ValueError(
                f"the sample must have from 2 to {MAX_INDIVIDUALS:,} individuals; "
                f"size and per_deme give {self.n_individuals:,}"
            )

    @property
    def sample_sizes(self) -> NDArray[np.int64]:
        """Individuals in each deme, as a `size` x `size` array."""
        return np.broadcast_to(np.asarray(self.per_deme), (self.size, self.size))

    @cached_property
    def n_individuals(self) -> int:
        return int(self.sample_sizes.sum())

    @property
    def demes(self) -> NDArray[np.int64]:
        """Each individual's deme: cell (i, j) is number i * size + j."""
        return np.repeat(np.arange(self.size**2), self.sample_sizes.ravel())

    @property
    def coordinates(self) -> NDArray[np.int64]:
        """Each individual's cell (i, j), as an n x 2 array. Plots put i across and j up."""
        return np.column_stack(np.divmod(self.demes, self.size))

    def individual_risk(self, risk: ArrayLike) -> NDArray[np.float64]:
        """Each individual's value on a risk map. A risk may also be those values themselves."""
        values = checked_risk(risk, self.size, self.n_individuals)
        return values.ravel()[self.demes] if values.ndim == 2 else values

    def cell_means(self, risk: ArrayLike) -> NDArray[np.float64]:
        """A risk as a map. Individuals' values are averaged in each cell; an empty one gets 0."""
        values, sizes = checked_risk(risk, self.size, self.n_individuals), self.sample_sizes
        if values.ndim == 2:
            return values.copy()
        sums = np.bincount(self.demes, values, sizes.size).reshape(sizes.shape)
        return sums / np.maximum(sizes, 1)

    def blocks(self, across: int, up: int) -> NDArray[np.int64]:
        """Cut the grid into `across` x `up` near-equal blocks, and give each individual's."""
        across = _validate.whole_number("across", across, 1, self.size)
        up = _validate.whole_number("up", up, 1, self.size)
        column, row = (self.coordinates * (across, up) // self.size).T
        return column * up + row

    def genealogies(self, count: int, seed: _seeds.Seed = None) -> Genealogies:
        """`count` independent genealogies of the sample, made only when they are needed."""
        return Genealogies(self, count, seed)


def _checked_counts(per_deme: Any, size: int) -> int | tuple[tuple[int, ...], ...]:
    """Counts in a form that cannot change, so that lattices can be compared and hashed."""
    if np.isscalar(per_deme) or per_deme is None:
        return _validate.whole_number("per_deme", per_deme, 1, MAX_INDIVIDUALS)
    counts = _validate.finite_array("per_deme", per_deme)
    if counts.shape != (size, size):
        raise ValueError(
            f"per_deme must be one count or a {size} x {size} array; got shape {counts.shape}"
        )
    for count in np.unique(counts):
        _validate.whole_number("each count in per_deme", count, 0, MAX_INDIVIDUALS)
    return tuple(map(tuple, counts.astype(int).tolist()))
