"""Genes for tests, benchmarks and the calibration: about 31 rare variants in 10 kb."""

import numpy as np

import rarestrat as rs


def cohort(n_cases, n_controls):
    return np.repeat([1, 0], [n_cases, n_controls])


def random_gene(status, seed, *, odds_ratio=1.0, variants=31, singletons=False, dense=False):
    """Allele counts k fall as k^-1.5, up to a frequency of 1% or ten copies.

    A tenth of the variants repeat another, as in perfect linkage. Half have the odds ratio.
    """
    rng = np.random.default_rng([seed, len(status)])
    size = max(rng.poisson(variants), 2)
    counts = np.arange(1, 2 if singletons else max(len(status) // 50, 10) + 1)
    counts = rng.choice(counts, size, p=counts**-1.5 / np.sum(counts**-1.5))
    ratios = np.where(rng.random(size) < 0.5, odds_ratio, 1)
    genotypes = rs.planted_genotypes(status, counts, ratios, seed)
    if not singletons:
        genotypes = genotypes[
            :, np.where(rng.random(size) < 0.1, rng.integers(size, size=size), range(size))
        ]
    positions = rng.choice(10_000, size, replace=False) + 1
    genotypes = genotypes.toarray(order="C").astype(float) if dense else genotypes
    return rs.Gene(genotypes, positions=positions, region_length=10_000)
