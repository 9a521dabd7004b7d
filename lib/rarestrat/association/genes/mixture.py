"""The upper tail of a weighted sum of chi-squares, with the same relative accuracy everywhere.

The moment generating function is inverted along a hyperbola through its saddlepoint. There the
integrand neither oscillates nor cancels, and the trapezoid rule converges geometrically.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate
from rarestrat._compile import compiled

Floats = NDArray[np.float64]

TINY = float(np.finfo(float).tiny)
_STEP = 0.2
_BEND = 0.45  # the arms lean to the right, but by less than 45 degrees, or a Gaussian would grow


def chi_square_mixture_tail(weights: ArrayLike, q: float) -> float:
    """P(sum of weights[k] x independent chi-square(1) > q), to about six digits."""
    values = _validate.finite_array("weights", weights).ravel()
    if not len(values) or values.min() < 0 or values.max() == 0:
        raise ValueError("weights must not be negative, and at least one must be positive")
    return float(tails(values[None], np.array([_validate.number("q", q, -math.inf)]))[0])


@compiled
def tails(weights: Floats, q: Floats) -> Floats:
    """The tail of each row of weights at its own q."""
    result, no_shifts = np.empty(len(q)), np.zeros(weights.shape[1])
    for row in range(len(q)):
        result[row] = _tail(weights[row], no_shifts, 0.0, q[row])
    return result


@compiled
def shifted_tails(weights: Floats, shifts: Floats, scales: Floats, q: Floats) -> Floats:
    """P(sum of (sqrt(weights[k]) N(0, 1) + sqrt(scale x shifts[k]))^2 > q), for each scale, q."""
    result = np.empty(len(q))
    for row in range(len(q)):
        result[row] = _tail(weights, shifts, scales[row], q[row])
    return result


@compiled
def _tail(weights: Floats, shifts: Floats, scale: float, q: float) -> float:
    largest, mean, certain = 0.0, 0.0, 0.0
    for k in range(len(weights)):
        largest, mean = max(largest, weights[k]), mean + weights[k] + scale * shifts[k]
        certain += scale * shifts[k] * (weights[k] == 0)
    if q <= certain + 1e-30 * largest:
        return 1.0
    if q > 4 * mean + 3000 * largest:  # a Chernoff bound puts this below the smallest float
        return TINY
    upper = q > mean
    saddle, curvature = _saddlepoint(weights, shifts, scale, q, 0.5 / largest, upper)
    width, log_peak, drift = 1 / math.sqrt(curvature), -saddle * q, 0.0
    rates, pulls = np.empty(len(weights)), np.empty(len(weights))
    for k in range(len(weights)):
        inverse = 1 / (1 - 2 * saddle * weights[k])
        rates[k], pulls[k] = 2 * weights[k] * inverse, scale * shifts[k] * inverse**2
        log_peak += math.log(inverse) / 2 + scale * shifts[k] * saddle * inverse
        drift += pulls[k]

    total, grow, growth = 0.5, 1.0, math.exp(_STEP)
    for _ in range(200):
        grow *= growth
        cosh, sinh = (grow + 1 / grow) / 2, (grow - 1 / grow) / 2
        x, y = width * _BEND * (cosh - 1), width * sinh  # the node, less the saddlepoint
        # Each factor turns the product clockwise by under half a turn, so crossings of the
        # negative axis can be counted, and one logarithm serves them all.
        real, imaginary, turns, log_size = 1.0, 0.0, 0, 0.0
        for k in range(len(weights)):
            a, b = 1 - rates[k] * x, -rates[k] * y
            real, turned = real * a - imaginary * b, real * b + imaginary * a
            turns += (imaginary < 0) & (turned >= 0)
            imaginary = turned
            if abs(real) + abs(imaginary) > 1e100:
                real, imaginary, log_size = real / 1e100, imaginary / 1e100, log_size + 100
        log_modulus = math.log(real**2 + imaginary**2) / 2 + log_size * math.log(10)
        node = complex(x, y)
        exponent = complex(log_modulus, math.atan2(imaginary, real) - 2 * math.pi * turns) / -2
        exponent -= node * q
        if drift > 0:
            for k in range(len(weights)):
                exponent += pulls[k] * node / (1 - rates[k] * node)
        term = np.exp(exponent) * complex(cosh, -_BEND * sinh) * saddle / (saddle + node)
        total += term.real
        if abs(term.real) + abs(term.imag) < 1e-8:
            break
    tail = math.exp(log_peak) * total * _STEP * width / (math.pi * abs(saddle))
    return max(tail if upper else 1 - tail, TINY)


@compiled
def _saddlepoint(
    weights: Floats, shifts: Floats, scale: float, q: float, pole: float, upper: bool
) -> tuple[float, float]:
    """Where log M(s) - s q - log |s| is least on one side of zero, and its curvature there."""
    low, high = (0.0, pole) if upper else (-np.inf, 0.0)
    s = max(pole - 0.5 / q, pole / 2) if upper else -1 / q
    curvature = 1.0
    for _ in range(200):
        slope, curvature = -q - 1 / s, 1 / s**2
        for k in range(len(weights)):
            inverse = 1 / (1 - 2 * s * weights[k])
            rate, pull = weights[k] * inverse, scale * shifts[k] * inverse**2
            slope, curvature = slope + rate + pull, curvature + 2 * rate * (rate + 2 * pull)
        if slope**2 < 0.01 * curvature:  # any contour is right; a near one is as quick
            break
        low, high = (low, s) if slope > 0 else (s, high)
        s -= slope / curvature
        if not low < s < high:
            s = (low + high) / 2
    return s, curvature
