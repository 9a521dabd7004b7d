"""The law of a slope's t statistic when the trait's mean varies between people.

With a trait N(R, 1), the statistic is T = (Z + d) / sqrt(V / df). Z is standard normal, d is
the part of the centred R along the centred genotype, and V is chi-square with noncentrality
|centred R|^2 - d^2: the doubly noncentral t law.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat._compile import compiled

Floats = NDArray[np.float64]

_LOG_NEGLIGIBLE = -36.0
_SURE = 8.5  # a normal tail past this is under 1e-17


def log_p_value(t: Floats, df: int) -> Floats:
    """The natural log of the two-sided P-value of `t`, even where P itself underflows."""
    t = np.abs(t)
    p = 2 * special.stdtr(df, -t)
    far = p < 1e-300
    log_p = np.log(np.where(far, 1, p))
    # The leading term of the incomplete beta function; its relative error is under 1 / t^2.
    log_p[far] = (
        -df / 2 * np.log1p(t[far] ** 2 / df)
        + np.log1p(df / t[far] ** 2) / 2
        - np.log(df / 2)
        - special.betaln(df / 2, 0.5)
    )
    return log_p


@compiled
def two_sided_tail(signals: Floats, thresholds: Floats, df: int, total_signal: float) -> Floats:
    """P(|T| > t) for each signal d (rows) and threshold t (columns).

    `total_signal` is |centred R|. The integral over V is a trapezoid rule on V's second-order
    saddlepoint density, renormalised. That is exact when V is central, and otherwise within
    0.1% from six degrees of freedom upwards. Tails under 1e-14 are not resolved.
    """
    tails = np.zeros((len(signals), len(thresholds)))
    for row, d in enumerate(signals):
        noncentrality = max(total_signal**2 - d * d, 0.0)
        # The step must resolve both the density and the normal tail's rise from 0 to 1.
        step = 1 / math.sqrt(df / 2 + noncentrality + (d + 6) ** 2)
        mass = 0.0
        for direction in (1, -1):
            node = 0 if direction == 1 else -1
            while True:
                # w = 1 / (1 - 2 saddlepoint) gives V and its cumulants in closed form.
                log_w = node * step
                w = math.exp(log_w)
                exponent = df / 2 * (log_w - w + 1) - noncentrality / 2 * (w - 1) ** 2
                if exponent < _LOG_NEGLIGIBLE:
                    break
                k2 = 2 * (df + 2 * noncentrality * w)
                k3 = 8 * (df + 3 * noncentrality * w)
                k4 = 48 * (df + 4 * noncentrality * w)
                weight = math.sqrt(k2) * math.exp(
                    exponent + k4 / k2**2 / 8 - k3**2 / k2**3 * 5 / 24
                )
                mass += weight
                scale = math.sqrt(w * (df + noncentrality * w) / df)
                for column, t in enumerate(thresholds):
                    for distance in (t * scale - d, t * scale + d):
                        if distance < -_SURE:
                            tails[row, column] += weight
                        elif distance < _SURE:
                            tails[row, column] += weight * math.erfc(distance / math.sqrt(2)) / 2
                node += direction
        for column in range(len(thresholds)):
            tails[row, column] /= mass
    return tails
