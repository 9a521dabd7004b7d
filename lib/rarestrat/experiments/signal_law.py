"""From variants' signals to the QQ curve that they give, with the trait's noise integrated out.

A variant's signal is the part of the centred risk that lies along its centred genotype.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat.association.noncentral_t import log_p_value, two_sided_tail

Floats = NDArray[np.float64]

MAX_LEVEL = 10


def signal_grid(centred_risk: NDArray[np.float64]) -> NDArray[np.float64]:
    """The signals at which weights are kept: closest near 0, and more of them for strong risk."""
    strongest = float(np.linalg.norm(centred_risk))
    steps = int(np.clip(80 * math.sqrt(strongest), 192, 2048))
    return strongest * np.linspace(0, 1, steps + 1) ** 2


class SignalLaw:
    """The chance of passing each P-value threshold at each signal, under one risk map."""

    def __init__(self, centred_risk: Floats) -> None:
        self._df = len(centred_risk) - 2
        self.signals = signal_grid(centred_risk)

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        # Thresholds are about evenly spaced as normal scores, from 0 to where even the
        # strongest signal passes with a chance below 10^-MAX_LEVEL.
        df, total = self._df, self.signals[-1]
        smallest_scale = np.sqrt(2 * special.gammaincinv(df / 2, 10.0 ** -(MAX_LEVEL + 1)) / df)
        highest = (total + 7) / smallest_scale
        steps = np.linspace(0, 1, len(self.signals) // 2) ** 1.5
        t = np.sqrt(df * np.expm1(np.log1p(highest**2 / df) * steps**2))
        scores = -special.ndtri_exp(log_p_value(t, df) - np.log(2))
        return scores, two_sided_tail(self.signals, t, df, total)

    def observed(self, weights: Floats, levels: Floats) -> Floats:
        """The -log10 P that a share 10^-level of variants pass, for mixtures of signals.

        The last axis of `weights` is the signal, and that of the result is the level.
        Interpolation is between normal scores, in which an uninflated test is a straight line.
        """
        nominal, tails = self._grid
        weights = weights[..., : len(tails)]
        totals = weights.sum(axis=-1, keepdims=True)
        # einsum keeps clear of BLAS, whose idle threads would spin beside the simulation.
        passing = np.einsum("...s,st->...t", weights / np.where(totals > 0, totals, np.nan), tails)
        actual = -special.ndtri(np.clip(passing, 1e-300, 1) / 2)
        wanted = -special.ndtri(10.0**-levels / 2)
        rows = actual.reshape(-1, len(nominal))
        scores = np.array([np.interp(wanted, row, nominal) for row in rows])
        scores[np.isnan(rows[:, 0])] = np.nan
        log_p = special.log_ndtr(-scores) + np.log(2)
        observed = np.where(levels > 0, -log_p / np.log(10), 0.0)
        return observed.reshape(*weights.shape[:-1], len(levels))
