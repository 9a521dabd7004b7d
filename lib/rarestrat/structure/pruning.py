"""Thinning common variants until those left are nearly independent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarestrat import _parallel, _validate
from rarestrat._calls import Calls


def prune(
    genotypes: Any,
    *,
    min_maf: float = 0.05,
    max_r2: float = 0.2,
    window: int = 200,
    ploidy: int | None = None,
) -> NDArray[np.intp]:
    """The columns to keep, for variants in genomic order.

    A variant of MAF at least `min_maf` is kept if its squared correlation is under `max_r2` with
    each of the last `window` that were kept.
    """
    calls = Calls(genotypes, ploidy).require_genotypes()
    min_maf, max_r2 = (
        _validate.number("min_maf", min_maf, 0, 0.5),
        _validate.number("max_r2", max_r2, 0, 1),
    )
    window = _validate.whole_number("window", window, 1, 10_000)
    kept: list[int] = []
    recent = np.empty((0, calls.n))
    for span in _parallel.spans(calls.n_variants, 256):
        block = calls.block(span)
        common = np.flatnonzero((block.maf(calls.ploidy) >= min_maf) & block.varies)
        unit = block.matrix()[common].toarray() - block.mean[common, None]
        unit = np.vstack([recent, unit / np.sqrt(block.spread[common, None])])
        linked = (unit[len(recent) :] @ unit.T) ** 2 >= max_r2
        rows = list(range(len(recent)))
        for candidate, variant in enumerate(common):
            if not linked[candidate, rows[-window:]].any():
                rows.append(len(recent) + candidate)
                kept.append(span.start + int(variant))
        recent = unit[rows[-window:]]
    return np.array(kept, dtype=np.intp)
