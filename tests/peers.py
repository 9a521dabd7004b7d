"""The lattice model as msprime spells it; the benchmarks use it too."""

import msprime
import numpy as np


def adjacency(size):
    cells = np.argwhere(np.ones((size, size)))
    return np.abs(cells[:, None] - cells).sum(axis=2) == 1


def msprime_genealogies(lattice, count, seed):
    demography = msprime.Demography.isolated_model([1] * lattice.size**2)
    demography.migration_matrix = adjacency(lattice.size) * lattice.migration / 2
    return msprime.sim_ancestry(
        dict(enumerate(lattice.sample_sizes.ravel().tolist())),
        demography=demography,
        ploidy=1,
        num_replicates=count,
        random_seed=seed,
        record_provenance=False,
    )
