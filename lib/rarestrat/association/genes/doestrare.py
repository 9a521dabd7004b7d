"""DoEstRare: the area between cases' and controls' smoothed positions, each scaled by frequency."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat._compile import compiled
from rarestrat.association.genes.carriers import Untestable
from rarestrat.association.genes.scores import Draws, Scores, Statistic

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_POINTS_PER_BANDWIDTH = 10
_REACH = 9  # bandwidths, past which the kernel is below rounding


class DoEstRare(Statistic):
    """The reported area is summed over every base. Draws, and the real trait beside them, are
    ranked on a grid of a tenth of the bandwidth, which gives it to about 0.1%."""

    uses_residuals = False

    def __init__(self, scores: Scores, _: str) -> None:
        super().__init__(scores)
        self._positions = positions = scores.positions("doestrare")
        ordered, size = np.sort(positions), len(positions)
        if ordered[0] == ordered[-1]:
            raise Untestable("doestrare needs variants at two different positions")
        lower, upper = np.interp([(size - 1) / 4, 3 * (size - 1) / 4], np.arange(size), ordered)
        spread = min(positions.std(ddof=1), (upper - lower) / 1.34 or np.inf)
        self.bandwidth = 0.9 * spread * size**-0.2
        self._kernels = self._on_a_grid(ordered)

        # A variant's weight for each number of its alleles in cases.
        null, counts = scores.null, np.ceil(scores.gene.counts).astype(np.int64)
        self._starts = np.cumsum(counts + 1) - counts - 1
        in_cases = np.arange(np.sum(counts + 1)) - np.repeat(self._starts, counts + 1)
        in_controls = np.maximum(np.repeat(scores.gene.counts, counts + 1) - in_cases, 0)
        frequency = np.minimum((in_controls + 1) / (2 * (null.n - null.n_cases) + 1), 1)
        trials = 2 * null.n_cases
        self._weights = special.bdtr(np.minimum(in_cases, trials), trials, frequency)

    def __call__(self, draws: Draws) -> Floats:
        curves = self._kernels @ self._heights(draws)
        return np.abs(curves, out=curves).sum(axis=0)

    def reported(self) -> float:
        length = self.scores.gene.region_length
        kernel = self._kernel(np.arange(min(length, math.ceil(_REACH * self.bandwidth))))
        both_sides = np.concatenate([kernel[:0:-1], kernel])
        heights = self._heights(self.scores.observed)[:, 0].copy()
        return _area(self._positions.astype(np.int64) - 1, heights, both_sides, length)

    def _kernel(self, distance: NDArray[np.number]) -> Floats:
        return np.exp(-((distance / self.bandwidth) ** 2) / 2) / (
            self.bandwidth * math.sqrt(2 * math.pi)
        )

    def _on_a_grid(self, ordered: Floats) -> Floats:
        """Each variant's kernel (columns) at the grid points near any, times the points' widths."""
        length = self.scores.gene.region_length
        steps = min(length - 1, math.ceil((length - 1) * _POINTS_PER_BANDWIDTH / self.bandwidth))
        width = (length - 1) / steps
        reach = math.ceil(6 * self.bandwidth / width)
        points = np.arange(steps + 1)
        if steps > 4 * reach:
            near = np.rint((ordered - 1) / width).astype(int)[:, None] + np.arange(
                -reach, reach + 1
            )
            points = np.unique(near.clip(0, steps))
        widths = np.where((points == 0) | (points == steps), width / 2, width)
        return widths[:, None] * self._kernel(1 + width * points[:, None] - self._positions)

    def _heights(self, draws: Draws) -> Floats:
        null, counts = self.scores.null, self.scores.gene.counts
        sizes = (null.n_cases, null.n - null.n_cases)
        return _heights(draws.cases, counts, self._starts, self._weights, *sizes)


@compiled
def _heights(
    cases: Floats, counts: Floats, starts: Integers, weights: Floats, n_cases: int, n_controls: int
) -> Floats:
    """The multiple of each variant's kernel in (cases' curve - controls' curve), for each draw."""
    size, draws = cases.shape
    total, weighted_cases, weighted_all = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    alleles = np.zeros(draws)
    for variant in range(size):
        for draw in range(draws):
            count = cases[variant, draw]
            weight = weights[np.uint64(starts[variant] + np.int64(count + 0.5))]
            total[draw] += weight
            weighted_cases[draw] += weight * count
            weighted_all[draw] += weight * counts[variant]
            alleles[draw] += count
    everyone, up, down = counts.sum(), np.empty(draws), np.empty(draws)
    for draw in range(draws):
        scale, others = 1 / (2 * size * max(total[draw], 1e-300)), everyone - alleles[draw]
        up[draw] = scale * weighted_cases[draw] / n_cases / max(alleles[draw], 1e-6)
        in_controls = weighted_all[draw] - weighted_cases[draw]
        down[draw] = scale * in_controls / n_controls / max(others, 1e-6)
    heights = np.empty((size, draws))
    for variant in range(size):
        for draw in range(draws):
            count = cases[variant, draw]
            heights[variant, draw] = up[draw] * count - down[draw] * (counts[variant] - count)
    return heights


@compiled
def _area(places: Integers, heights: Floats, kernel: Floats, length: int) -> float:
    curve, reach = np.zeros(length), len(kernel) // 2
    for variant, place in enumerate(places):
        start, stop = max(place - reach, 0), min(place + reach + 1, length)
        into, part, height = curve[start:stop], kernel[start - place + reach :], heights[variant]
        for base in range(len(into)):
            into[base] += height * part[base]
    area = -(abs(curve[0]) + abs(curve[-1])) / 2
    for value in curve:
        area += abs(value)
    return area
