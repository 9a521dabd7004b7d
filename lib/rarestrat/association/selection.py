"""FaST-LMM-Select (Listgarten et al. 2013): kinship from the variants that best predict the trait.

Variants are ranked by their own association. How many to take, and how far to shrink their
effects, is chosen by cross-validation, with the ranking redone inside each fold.
"""

import numpy as np
from numpy.typing import NDArray

from rarestrat import _parallel
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat._intervals import ratio
from rarestrat.association.design import Design

Floats = NDArray[np.float64]

_FOLDS = 5
_COUNTS = 2 ** np.arange(8)
_RATIOS = np.geomspace(1e-3, 10, 13)  # of all their variance to the noise's


def selected(calls: Calls, design: Design) -> tuple[NDArray[np.intp], Floats]:
    """The chosen variants, and their columns as the `random` of a regression."""
    fold = np.random.default_rng(0).permutation(calls.n) % _FOLDS
    trains = 1.0 * (fold[:, None] != np.arange(_FOLDS + 1))  # the last holds everyone
    traits = design.residual[:, None] - design.residual @ trains / trains.sum(axis=0)

    def strength(block: Block) -> Floats:
        products, sums = np.hsplit(block.times(np.hstack([traits * trains, trains])), 2)
        spread = block.matrix().power(2) @ trains - sums**2 / trains.sum(axis=0)
        return np.nan_to_num(ratio(products**2, spread * (spread > 1e-9)))

    strengths = np.vstack(list(calls.map(strength))).T
    ranked = np.argsort(-strengths, axis=1, kind="stable")[:, : _COUNTS[-1]]
    gains = np.zeros((len(_COUNTS), len(_RATIOS)))
    for which in range(_FOLDS):
        _parallel.checkpoint()
        columns, held, trait = _standard(calls, ranked[which]), fold == which, traits[:, which]
        columns -= columns[~held].mean(axis=0)
        for row, count in enumerate(_COUNTS):
            train, test = columns[~held, :count], columns[held, :count]
            sizes, axes = np.linalg.eigh(train.T @ train)
            slopes = (trait[~held] @ train @ axes)[:, None] / (sizes[:, None] + count / _RATIOS)
            errors = trait[held, None] - test @ axes @ slopes
            gains[row] += trait[held] @ trait[held] - np.sum(errors**2, axis=0)
    best = np.unravel_index(gains.argmax(), gains.shape)
    if gains[best] <= 0:
        return ranked[-1, :0], np.empty((calls.n, 0))
    chosen = ranked[-1, : _COUNTS[best[0]]]
    return chosen, _standard(calls, chosen) * np.sqrt(_RATIOS[best[1]] / _COUNTS[best[0]])


def _standard(calls: Calls, variants: NDArray[np.intp]) -> Floats:
    block = calls.block(variants)
    return np.nan_to_num(
        (block.matrix().toarray().T - block.mean) / np.sqrt(block.spread / calls.n)
    )
