"""Genes with planted effects, for teaching and for calibrating tests. They have no genealogy."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from rarestrat import _seeds, _validate


def planted_genotypes(
    status: ArrayLike, counts: ArrayLike, odds_ratios: ArrayLike = 1.0, seed: _seeds.Seed = None
) -> Any:
    """Deal each variant's `counts` of alleles out to people: a CSC array of people x variants.

    An allele is `odds_ratios` times as likely to fall on a given case as on a given control. With
    one seed, changing a ratio moves only alleles of that variant, and only in its direction.
    """
    status = _validate.finite_array("status", status)
    if status.ndim != 1 or set(np.unique(status)) != {0, 1}:
        raise ValueError("status must list cases as 1 and controls as 0, with some of each")
    counts = _validate.finite_array("counts", counts).ravel()
    if (counts < 0).any() or (counts > len(status)).any() or (counts % 1).any():
        raise ValueError(f"counts must be whole numbers from 0 to {len(status):,}")
    ratios = np.broadcast_to(_validate.finite_array("odds_ratios", odds_ratios), counts.shape)
    _validate.number("each odds ratio", ratios.min(initial=1), 0)
    variant = np.repeat(np.arange(len(counts)), counts.astype(int))
    side, place = _seeds.stream(seed, "planted alleles").random((len(variant), 2)).T
    cases, controls = np.flatnonzero(status), np.flatnonzero(status == 0)
    odds = ratios[variant] * len(cases) / len(controls)
    person = np.where(
        side < odds / (1 + odds),
        cases[(place * len(cases)).astype(int)],
        controls[(place * len(controls)).astype(int)],
    )
    starts = np.concatenate([[0], counts.cumsum()]).astype(int)
    entries = (np.ones(len(person), np.int16), person, starts)
    genotypes = scipy.sparse.csc_array(entries, shape=(len(status), len(counts)))
    genotypes.sum_duplicates()
    genotypes.data = genotypes.data.clip(max=2).astype(np.int8)  # a person has two copies
    return genotypes
