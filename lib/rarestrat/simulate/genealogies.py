"""A lazy collection of lattice genealogies.

Genealogy number k depends on the lattice, the seed and k alone. A longer collection therefore
begins with the shorter one, and neither workers nor chunks change a result.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rarestrat import _parallel, _seeds, _validate
from rarestrat.simulate import mutations
from rarestrat.simulate.coalescent import sample_genealogies

if TYPE_CHECKING:
    import tskit

    from rarestrat.simulate.lattice import Lattice


MAX_GENEALOGIES = 100_000_000
EVENTS_PER_CHUNK = 1_000_000  # about 10 ms: cheap to hand out, and quick to abandon
KEPT_BYTES = 64 * 2**20
_SPARE_SEATS = 8


@dataclass(frozen=True)
class Chunk:
    """Consecutive genealogies. Nodes 0 to n - 1 are the individuals; merger m makes node n + m."""

    indices: range
    children: NDArray[np.uint32]  # genealogy x merger x 2
    times: NDArray[np.float64]  # genealogy x merger, ascending
    events: NDArray[np.int64]  # mergers and attempted moves in each genealogy


class Genealogies:
    """Independent genealogies of one sample. Make them with `Lattice.genealogies`.

    The first 64 MB stay in memory once made, so a new risk map needs no new simulation.
    The rest are made again from the seed on each pass.
    """

    def __init__(self, lattice: Lattice, count: int, seed: _seeds.Seed = None) -> None:
        self.lattice = lattice
        self.count = _validate.whole_number("the number of genealogies", count, 1, MAX_GENEALOGIES)
        self.seed = _seeds.fixed(seed)
        self._key = _seeds.stream(self.seed, "genealogies").integers(2**64, dtype=np.uint64)
        self._homes = lattice.demes.astype(np.uint32)
        self._neighbours = _neighbours(lattice.size)
        self._kept: dict[range, Chunk] = {}

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return f"{self.lattice!r}.genealogies({self.count}, seed={self.seed})"

    def map[Result](
        self, work: Callable[[Chunk], Result], workers: int | None = None
    ) -> Iterator[Result]:
        """Apply `work` to each chunk in turn, on all cores, and yield its results in order."""
        n, demes = self.lattice.n_individuals, self.lattice.size**2
        rough_events = 3 * n + (1.2 + 4 * self.lattice.migration) * demes * math.log(n)
        chunks = _parallel.spans(self.count, math.ceil(EVENTS_PER_CHUNK / rough_events))
        return _parallel.in_order(lambda indices: work(self._chunk(indices)), chunks, workers)

    @cached_property
    def tmrca(self) -> NDArray[np.float64]:
        """The time to the most recent common ancestor in each genealogy."""
        return np.concatenate(list(self.map(lambda chunk: chunk.times[:, -1].copy())))

    def genotypes(
        self,
        loci: int = 1,
        seed: _seeds.Seed = None,
        *,
        frequency: tuple[float, float] = (0.0, 1.0),
        sparse: bool = False,
        workers: int | None = None,
    ) -> Any:
        """Drop `loci` mutations on each genealogy: individuals x variants, 1 = derived allele.

        A mutation falls on a branch in proportion to its length, with replacement. Only branches
        whose derived frequency lies in `frequency` = (above, up to) can be hit. Variants come
        genealogy by genealogy, as int8 in a NumPy array or, with `sparse`, a SciPy CSC array.
        """
        return mutations.genotypes(self, loci, seed, frequency, sparse, workers)

    def to_tskit(self, index: int = 0) -> tskit.TreeSequence:
        """One genealogy as a tree sequence. Populations are demes; locations are cells."""
        from rarestrat.simulate.export import tree_sequence  # tskit is slow to import

        index = _validate.whole_number("index", index, 0, self.count - 1)
        chunk = self._simulate(range(index, index + 1))
        return tree_sequence(self.lattice, chunk.children[0], chunk.times[0])

    def _chunk(self, indices: range) -> Chunk:
        chunk = self._kept.get(indices) or self._simulate(indices)
        if indices.stop * (chunk.children[0].nbytes + chunk.times[0].nbytes) <= KEPT_BYTES:
            self._kept[indices] = chunk
        return chunk

    def _simulate(self, indices: range) -> Chunk:
        shape = (len(indices), self.lattice.n_individuals - 1)
        children, times = np.empty((*shape, 2), np.uint32), np.empty(shape)
        events = np.empty(len(indices), np.int64)
        model = (self.lattice.migration, self._neighbours, self._homes, _SPARE_SEATS)
        sample_genealogies(self._key, indices.start, *model, children, times, events)
        for array in (children, times, events):
            array.flags.writeable = False  # later passes share them
        return Chunk(indices, children, times, events)


def _neighbours(size: int) -> NDArray[np.uint32]:
    """Where each of four steps leads from each deme; a step off the grid leads back."""
    padded = np.pad(np.arange(size**2, dtype=np.uint32).reshape(size, size), 1, mode="edge")
    steps = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    return np.stack(steps, axis=-1).ravel()
