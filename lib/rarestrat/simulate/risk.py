"""Maps of non-genetic risk: the shift in the trait's mean in each cell, in standard deviations.

Cell (i, j) of a map lies at x = i / (size - 1), y = j / (size - 1). The shapes are those of
Mathieson & McVean's published code, which defines them for 20 x 20 cells; on other grids they
cover the same share of the map, to the nearest whole cell.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rarestrat import _validate

MAX_SIZE = 256
MAX_RISK = 100.0
_PAPER_SIZE = 20


class _Square(NamedTuple):
    """A block on the paper's grid: its lowest cell, its side and its risk."""

    i: int
    j: int
    side: int
    risk: float = 1.0


_SHARP = _Square(12, 4, 3)
_SQUARES = {
    "sharp": [_SHARP],
    "square_4": [_Square(11, 3, 4, 0.75)],
    "square_5": [_Square(10, 2, 5, 0.6)],
    "square_7": [_Square(9, 1, 7, 0.4285)],
    "tapered_4": [_Square(12, 4, 2), _Square(11, 3, 4, 0.5)],
    "tapered_5": [_Square(12, 4, 1), _Square(11, 3, 3, 0.7), _Square(10, 2, 5, 0.35)],
    "tapered_7": [
        _Square(12, 4, 1, 0.8),
        _Square(11, 3, 3, 0.6),
        _Square(10, 2, 5, 0.4),
        _Square(9, 1, 7, 0.2),
    ],
    "patches_2": [_SHARP, _Square(2, 14, 3)],
    "patches_3": [_SHARP, _Square(2, 14, 3), _Square(2, 4, 3)],
    "patches_4": [_Square(i, j, 3) for i in (4, 13) for j in (4, 14)],
}
_CENTRES = {"gaussian": (0.25, 0.75), "gradient": (0.5, 0.5)}
_SHARP_CENTRE = (13 / 19, 5 / 19)

RISK_SHAPES = ("gaussian", *_SQUARES, "gradient", "none")


def risk_map(
    shape: str,
    size: int = 20,
    *,
    height: float = 1.0,
    width: float = 1.0,
    centre: tuple[float, float] | None = None,
    blur: float = 0.0,
) -> NDArray[np.float64]:
    """One of the paper's risk maps, as a `size` x `size` array.

    `height` multiplies the risk, and `width` the side of each patch (or the Gaussian's spread,
    or the gradient's run). `centre` = (x, y), each from 0 to 1, moves the Gaussian's peak, the
    gradient's middle, or the middle of the sharp patch; the other block shapes move as that
    patch does. What falls off the grid is cut. `blur` smooths the map with a Gaussian of that
    many of the paper's cells, and restores its variance.
    """
    shape = _validate.choice("risk shape", shape, RISK_SHAPES)
    size = _validate.whole_number("size", size, 1, MAX_SIZE)
    height = _validate.number("height", height, -MAX_RISK, MAX_RISK)
    width = _validate.number("width", width, 0.01, 100)
    if centre is None:
        centre = _CENTRES.get(shape, _SHARP_CENTRE)
    if np.shape(centre) != (2,):
        raise ValueError(f"centre must be a pair (x, y); got {centre!r}")
    x0, y0 = (_validate.number("each coordinate of centre", value, 0, 1) for value in centre)

    risk = height * _drawn(shape, size, width, x0, y0)
    if _validate.number("blur", blur, 0, _PAPER_SIZE) and np.ptp(risk):
        from scipy.ndimage import gaussian_filter

        smooth = gaussian_filter(risk, blur * size / _PAPER_SIZE)
        return smooth * risk.std() / smooth.std()
    return risk


def irregular_risks(size: int = 20, height: float = 2.0) -> dict[str, NDArray[np.float64]]:
    """Maps unlike the paper's, and unlike the discs for which the spatial correction looks."""
    i, j = np.indices((_validate.whole_number("size", size, 4, MAX_SIZE),) * 2) * 20 // size
    lots = np.random.default_rng(2).permutation(400).reshape(20, 20)
    from_corner, from_middle = np.hypot(i, j - 19), np.hypot(i - 11, j - 8)
    fork = ((i == 13) & (j >= 2) & (j < 7)) | ((np.abs(i - 13) == j - 6) & (j < 11))
    shapes = {
        "steep line": (i == np.round(15 - 0.3 * j)) & (j >= 3) & (j < 17),
        "zigzag": (j == 11 + np.abs(i % 6 - 3)) & (i >= 2) & (i < 17),
        "ring": np.abs(from_middle - 3) < 0.5,
        "river": j == np.round(6 + 3 * np.sin(i / 2.5)),
        "scattered cells": lots[i, j] < 10,
        "scattered trios": lots[i // 3, j] >= 392,
        "shore": (i == 0) & (j >= 5) & (j < 17),
        "bay": np.abs(from_corner - 5) < 0.6,
        "fork on a trend": fork + risk_map("gradient", size).T,
        "spots on a hill": (lots[j, i // 2] < 5) + risk_map("gaussian", size, centre=(0.7, 0.6)),
    }
    height = _validate.number("height", height, -MAX_RISK / 2, MAX_RISK / 2)
    return {name: height * shape.astype(float) for name, shape in shapes.items()}


def _drawn(shape: str, size: int, width: float, x0: float, y0: float) -> NDArray[np.float64]:
    x, y = np.indices((size, size)) / max(size - 1, 1)
    if shape == "gaussian":
        distance = np.hypot(x - x0, y - y0) / (0.25 * width)
        return np.exp(-(distance**2) / 2) / math.sqrt(2 * math.pi)
    if shape == "gradient":
        return 0.5 * np.clip(0.5 + (y - y0) / width, 0, 1)
    risk = np.zeros((size, size))
    for square in _SQUARES.get(shape, []):
        block = risk[
            _cells(square.i, square.side, size, width, x0 - _SHARP_CENTRE[0]),
            _cells(square.j, square.side, size, width, y0 - _SHARP_CENTRE[1]),
        ]
        np.maximum(block, square.risk, out=block)
    return risk


def checked_risk(risk: ArrayLike, size: int, n_individuals: int) -> NDArray[np.float64]:
    """Accept any finite `size` x `size` array, or a value for each individual."""
    values = _validate.finite_array("the risk map", risk)
    if values.shape not in ((size, size), (n_individuals,)):
        raise ValueError(
            f"the risk map must be {size} x {size}, like the lattice, or hold a value for each "
            f"of its {n_individuals:,} individuals; got shape {values.shape}"
        )
    _validate.number("the risk map's range, in standard deviations,", np.ptp(values), 0, MAX_RISK)
    return values


def risk_table(risks: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """Named risk maps as one table, with a row for each cell: risk, i, j, value."""
    values = np.array(list(risks.values()), dtype=float)
    which, i, j = np.indices(values.shape).reshape(3, -1)
    names = np.array(list(risks))[which]
    return pd.DataFrame({"risk": names, "i": i, "j": j, "value": values.ravel()})


def _cells(lowest: int, side: int, size: int, width: float, shift: float) -> slice:
    """One side of a block, rescaled to this grid, widened about its middle and shifted."""
    scale = size / _PAPER_SIZE
    count = max(1, math.floor(side * scale * width + 0.5))
    middle = (lowest + side / 2) * scale + shift * (size - 1)
    start = math.floor(middle - count / 2 + 0.5)
    return slice(max(start, 0), max(start + count, 0))
