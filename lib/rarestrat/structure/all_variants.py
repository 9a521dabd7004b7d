"""PCs that use rare variants, which say as much about ancestry as common ones and are many."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate
from rarestrat._calls import Calls
from rarestrat.structure.pruning import prune
from rarestrat.structure.relatedness import (
    GenotypeKinship,
    GivenKinship,
    PrincipalComponents,
    pca,
)

Floats = NDArray[np.float64]

COMMON = 0.05


def minor_counts(calls: Calls) -> Floats:
    """Each variant's copies of its minor allele; a missing call counts as the mean."""
    maf = np.concatenate(list(calls.map(lambda block: block.maf(calls.ploidy) * block.varies)))
    return np.nan_to_num(maf * calls.n * calls.ploidy).round(6)


def ancestry_markers(genotypes: Any, ploidy: int | None = None) -> NDArray[np.intp]:
    """The columns of the pruned common variants, and of all others with two or more copies."""
    calls = Calls(genotypes, ploidy).require_genotypes()
    counts = minor_counts(calls)
    rare = np.flatnonzero((counts.round() >= 2) & (counts < COMMON * calls.n * calls.ploidy))
    return np.union1d(rare, prune(genotypes, min_maf=COMMON, ploidy=calls.ploidy))


def all_variant_pca(
    genotypes: Any, n_pcs: int = 2, *, ploidy: int | None = None
) -> PrincipalComponents:
    """`pca` of the `ancestry_markers`, for variants in genomic order."""
    calls = Calls(genotypes, ploidy)
    return pca(calls.columns(ancestry_markers(genotypes, ploidy)), n_pcs, ploidy=calls.ploidy)


def few_copy_pca(
    genotypes: Any, n_pcs: int = 10, *, ploidy: int | None = None
) -> PrincipalComponents:
    """`pca` of the variants with two to four copies, as in Zaidi & Mathieson (2020)."""
    calls = Calls(genotypes, ploidy).require_genotypes()
    few = np.flatnonzero(np.abs(minor_counts(calls) - 3) < 1.5)
    if not len(few):
        raise ValueError("no variant has two to four copies")
    return pca(calls.columns(few), n_pcs, ploidy=calls.ploidy)


def pcs_without_each(
    markers: Any, regions: ArrayLike, n_pcs: int = 2, *, ploidy: int | None = None
) -> dict[Any, Floats]:
    """For each region, such as a chromosome, the PCs of the markers that lie elsewhere.

    Test a gene with the PCs of its own region's entry, so that it does not correct itself.
    """
    calls = Calls(markers, ploidy).require_genotypes()
    if np.shape(regions) != (calls.n_variants,):
        raise ValueError(f"regions must name one for each of the {calls.n_variants:,} markers")
    codes, names = pd.factorize(np.asarray(regions), use_na_sentinel=False)
    _validate.whole_number("the number of regions", len(names), 2, 1000)
    whole, everyone, found = GenotypeKinship(calls, "variants"), np.ones(calls.n, bool), {}
    for code, name in enumerate(names.tolist()):
        own, rest = whole.used[codes[whole.used] == code], whole.matrix
        if len(own):
            part = GenotypeKinship(Calls(calls.columns(own), calls.ploidy), "variants")
            rest = rest - part.matrix * (len(own) / len(whole.used))
        found[name] = GivenKinship(rest, everyone).components(n_pcs)[1]
    return found
