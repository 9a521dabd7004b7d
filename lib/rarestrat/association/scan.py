"""The single-variant scan: a two-sided t test of the slope of the trait on each genotype."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike

from rarestrat import _validate
from rarestrat.association.noncentral_t import log_p_value


def association_scan(genotypes: Any, trait: ArrayLike) -> pd.DataFrame:
    """Test each column of `genotypes` (haploid individuals x variants): maf, beta, se, p_value."""
    if scipy.sparse.issparse(genotypes):
        genotypes = genotypes.toarray()
    calls = _validate.finite_array("genotypes", genotypes)
    y = _validate.finite_array("trait", trait)
    if calls.ndim != 2 or y.shape != calls.shape[:1]:
        raise ValueError(f"genotypes {calls.shape} need a row for each trait value {y.shape}")
    frequency = calls.mean(axis=0)
    centred, y, df = calls - frequency, y - y.mean(), len(y) - 2
    spread = np.einsum("ij,ij->j", centred, centred)
    spread[spread == 0] = np.nan
    beta = y @ centred / spread
    se = np.sqrt((y @ y / spread - beta**2) / df)
    p_value = np.exp(log_p_value(beta / se, df))
    maf = np.minimum(frequency, 1 - frequency)
    return pd.DataFrame({"maf": maf, "beta": beta, "se": se, "p_value": p_value})
