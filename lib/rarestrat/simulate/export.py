"""Lattice genealogies as tskit tree sequences."""

import numpy as np
import tskit
from numpy.typing import NDArray

from rarestrat.simulate.lattice import Lattice


def tree_sequence(
    lattice: Lattice, children: NDArray[np.uint32], times: NDArray[np.float64]
) -> tskit.TreeSequence:
    n = lattice.n_individuals
    tables = tskit.TableCollection(sequence_length=1)
    tables.time_units = "generations"  # of a deme of one haploid individual
    tables.populations.set_columns(
        metadata=[], metadata_offset=np.zeros(lattice.size**2 + 1, np.uint64)
    )
    tables.individuals.set_columns(
        flags=np.zeros(n, np.uint32),
        location=lattice.coordinates.ravel().astype(float),
        location_offset=np.arange(0, 2 * n + 1, 2, dtype=np.uint64),
    )
    tables.nodes.set_columns(
        flags=np.full(n, tskit.NODE_IS_SAMPLE, np.uint32),
        time=np.zeros(n),
        population=lattice.demes.astype(np.int32),
        individual=np.arange(n, dtype=np.int32),
    )
    tables.nodes.append_columns(flags=np.zeros(n - 1, np.uint32), time=times)
    tables.edges.set_columns(
        left=np.zeros(children.size),
        right=np.ones(children.size),
        parent=np.repeat(np.arange(n, 2 * n - 1, dtype=np.int32), 2),
        child=children.ravel().astype(np.int32),
    )
    tables.sort()
    return tables.tree_sequence()
