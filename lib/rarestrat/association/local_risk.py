"""The spatial correction: a model of where the trait is high, from the trait and the map alone.

Sharp features are found by a scan over discs and strips, as in Kulldorff's elliptic scan
statistic, and become covariates. What is too faint or too spread out for that is a Gaussian random
field, as in kriging, whose strength and roughness are fitted by maximum likelihood.
"""

import heapq
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.spatial.distance import cdist

from rarestrat import _parallel
from rarestrat.association.design import Design, new_directions

Floats = NDArray[np.float64]

MAX_SITES = 1000
MAX_PATCHES = 100
_FALSE_PATCHES = 0.002  # in Bonferroni's reckoning, with one independent window for each site
_DIRECTIONS, _ASPECT, _STRIP_SITES = 12, 6, 24
_FIELD_CELLS = 50_000_000  # people x waves
_ROUGHNESS = np.array([0, 0.5, 1, 1.5, 2, 3])
_STRENGTHS = np.r_[0, np.geomspace(0.02, 1e5, 40)]
_EVIDENCE = 2.71  # the fall in deviance that a field must earn: the 5% point for a variance
_NEGLIGIBLE = 0.01  # a wave's variance, against the noise's


class Map:
    """People's places, merged into at most `MAX_SITES` sites."""

    def __init__(self, points: Floats) -> None:
        self.site = _sites(points)
        self.counts = np.bincount(self.site)
        if len(self.counts) < 2:
            raise ValueError(
                f"coordinates are constant: all {len(points):,} people analysed are at "
                f"{points[0].tolist()}"
            )
        centres = np.column_stack([self._sums(axis) for axis in points.T]) / self.counts[:, None]
        self._apart = cdist(centres, centres)
        self._families = [_windows(self._apart, len(centres) // 4 + 1)]
        for angle in np.arange(_DIRECTIONS * (points.shape[1] == 2)) * np.pi / _DIRECTIONS:
            along, across = [np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]
            stretched = centres @ (np.transpose([along, across]) * [1, _ASPECT])
            longest = min(_STRIP_SITES, len(centres) // 4 + 1)
            self._families.append(_windows(cdist(stretched, stretched), longest))
        self._is_window = np.concatenate([whole.ravel() for _, whole in self._families])

    def patches(self, design: Design) -> Floats:
        """People x windows in which the trait's mean is shifted, taken strongest first.

        Each one found lowers the bar for the next, as in control of the false discovery rate.
        """
        basis, residual, found = design.basis, design.residual, []
        sizes = self._in_windows(np.ones(len(residual)))
        left = sizes - sum(self._in_windows(column) ** 2 for column in basis.T)
        total = residual @ residual
        for taken in range(min(MAX_PATCHES, design.df // 4)):
            _parallel.checkpoint()
            usable = self._is_window & (left > 1e-6 * sizes)
            gains = self._in_windows(residual) ** 2 / np.where(usable, left, np.inf)
            best, noise = int(gains.argmax()), residual @ residual / (design.df - taken)
            threshold = special.ndtri(_FALSE_PATCHES * (taken + 1) / 2 / max(len(self.counts), 10))
            if gains[best] <= threshold**2 * noise or noise < 1e-12 * total:
                break
            found.append(np.isin(self.site, self._members(best)))
            direction = new_directions(basis, found[-1][:, None].astype(float))[:, 0]
            basis = np.column_stack([basis, direction])
            residual = residual - direction * (direction @ residual)
            left = left - self._in_windows(direction) ** 2
        return np.reshape(found, (-1, len(residual))).T.astype(np.float64)

    def field(self, design: Design) -> Floats:
        """People x waves, whose coefficients are random, each with the variance of the noise."""
        squares = (self._sums(design.residual) @ self._waves) ** 2
        rest = max(design.residual @ design.residual - squares.sum(), 0)
        ranks = np.arange(1, len(squares) + 1)
        variances = _STRENGTHS[:, None, None] * ranks ** -_ROUGHNESS[:, None]
        variances = variances.reshape(-1, len(ranks))
        variances = variances[variances[:, -1] < 10]  # or noise could not be told from the field
        deviance = np.log1p(variances).sum(axis=1)
        deviance += (design.df + 1) * np.log(rest + (squares / (1 + variances)).sum(axis=1))
        best = variances[np.argmin(deviance + _EVIDENCE * variances.any(axis=1))]
        kept = min(np.count_nonzero(best > _NEGLIGIBLE), _FIELD_CELLS // len(self.site))
        return (self._waves[:, :kept] * np.sqrt(best[:kept]))[self.site]

    @cached_property
    def _waves(self) -> Floats:
        """Sites x the principal components of Brownian motion over the map, smoothest first."""
        root, shares = np.sqrt(self.counts), self.counts / self.counts.sum()
        means = self._apart @ shares
        kernel = means + means[:, None] - self._apart - means @ shares
        return np.linalg.eigh(root * kernel * root[:, None])[1][:, :0:-1] / root[:, None]

    def _sums(self, values: Floats) -> Floats:
        sums: Any = np.bincount(self.site, values)
        return sums

    def _in_windows(self, values: Floats) -> Floats:
        sums = self._sums(values)
        return np.concatenate(
            [sums[nearest].cumsum(axis=1).ravel() for nearest, _ in self._families]
        )

    def _members(self, window: int) -> NDArray[np.intp]:
        for nearest, _ in self._families:
            if window < nearest.size:
                break
            window -= nearest.size
        centre, reach = divmod(window, nearest.shape[1])
        return nearest[centre, : reach + 1]


def _windows(apart: Floats, longest: int) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each site's nearest ones in order, and whether a window that ends there splits no tie."""
    order = np.argpartition(apart, longest, axis=1)[:, : longest + 1]
    radii = np.take_along_axis(apart, order, axis=1)
    order, radii = np.take_along_axis(order, radii.argsort(axis=1), axis=1), np.sort(radii, axis=1)
    return order[:, :-1], np.diff(radii) > 1e-9 * radii[:, 1:]


def _sites(points: Floats) -> NDArray[np.intp]:
    """Each distinct place, or if there are too many, the cells of a k-d tree of them."""
    places, place_of = np.unique(points, axis=0, return_inverse=True)
    site = np.arange(len(places))
    if len(places) > MAX_SITES:
        cells = [(-len(site), 0, site.copy())]
        for number in range(1, MAX_SITES):
            _, old, members = heapq.heappop(cells)
            own = places[members]
            members = members[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
            for label, half in zip((old, number), np.array_split(members, 2), strict=True):
                heapq.heappush(cells, (-len(half), label, half))
        for _, label, members in cells:
            site[members] = label
    return site[place_of.ravel()]
