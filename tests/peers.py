"""The lattice model as msprime spells it; the benchmarks use it too."""

import subprocess

import msprime
import numpy as np
import pandas as pd

from cohort_files import bed_bytes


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


def write_plink(stem, genotypes, trait):
    """Diploid calls as .bed, .bim and .fam. Allele A is the counted one; NaN is missing."""
    m = genotypes.shape[1]
    stem.with_suffix(".bed").write_bytes(bed_bytes(np.nan_to_num(genotypes.T, nan=-9).astype(int)))
    stem.with_suffix(".bim").write_text("".join(f"1 v{j} 0 {j + 1} A G\n" for j in range(m)))
    people = (f"p{i} p{i} 0 0 0 {value:.17g}\n" for i, value in enumerate(trait))
    stem.with_suffix(".fam").write_text("".join(people))


def write_covariates(path, columns):
    """In PLINK's layout, for the people of `write_plink`."""
    names = [f"p{i}" for i in range(len(columns))]
    table = pd.DataFrame(columns).add_prefix("C")
    table = pd.concat([pd.DataFrame({"#FID": names, "IID": names}), table], axis=1)
    table.to_csv(path, sep="\t", index=False)


def run_peer(folder, command):
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
