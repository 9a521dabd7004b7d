"""How alike people are at each distance: excess allele sharing, and Moran's I.

Both are taken for each variant, and then averaged over the variants of a frequency class for
which they are defined. Classes go by the frequency of the counted allele.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from rarestrat import _parallel, _validate
from rarestrat._block import Block, Indices
from rarestrat._calls import Calls
from rarestrat._compile import compiled
from rarestrat._intervals import BATCHES, jackknifed, leave_one_out, ratio
from rarestrat.frequency import BOUNDS, CLASSES, checked_bounds, frequency_class

Floats = NDArray[np.float64]

MAX_PLACES = 30_000  # a byte for each pair
MAX_DISTANCES = 254
_METRICS = {"manhattan": "cityblock", "euclidean": "euclidean"}


class Neighbourhoods:
    """People's distances from each other in bins, against which variants are tallied."""

    def __init__(
        self,
        coordinates: ArrayLike,
        n: int,
        ploidy: int,
        *,
        distances: Sequence[float] | None = None,
        metric: str = "manhattan",
        bounds: Sequence[float] = BOUNDS,
        partners: str = "all",
    ) -> None:
        metric = _METRICS[_validate.choice("metric", metric, _METRICS)]
        places, place_of = np.unique(_validate.points(coordinates, n), axis=0, return_inverse=True)
        _validate.whole_number("the number of distinct coordinates", len(places), 2, MAX_PLACES)
        self._place_of, self._ploidy = place_of.ravel().astype(np.uint32), ploidy
        self._bounds, self._distances = checked_bounds(bounds), _edges(distances, places, metric)
        self._bin = np.empty((len(places),) * 2, np.uint8)
        for rows in _parallel.spans(len(places), 256):
            apart = cdist(places[rows.start : rows.stop], places, metric)
            self._bin[rows.start : rows.stop] = np.searchsorted(
                self._distances, apart * (1 - 1e-12)
            )
        # For each person and bin, the number of other people and of those later in the sample.
        counts = _partners(self._place_of, self._bin, len(self._distances) + 1)[:, :, :-1]
        self._others = counts[0]
        later = _validate.choice("partners", partners, ("all", "later")) == "later"
        self._partners = 2 * counts[1] if later else self._others
        self.shape = (2, 2, len(CLASSES), len(self._distances))  # of a tally

    def tally(self, block: Block) -> Floats:
        """Sums and counts of the variants' values, by statistic x class x distance."""
        carriers = (block.starts, block.people, block.values)
        pairs = _pairs(*carriers, self._place_of, self._bin, len(self._distances) + 1)[:, :-1]
        pairs[:, 0] -= block.squares  # no one is their own neighbour
        mean, all_pairs = block.mean[:, None], self._others.sum(axis=0)
        sharing = ratio(pairs, mean * block.times(self._partners))
        covariance = pairs - 2 * mean * block.times(self._others) + mean**2 * all_pairs
        moran = ratio(block.n * covariance, block.spread[:, None] * all_pairs)
        classes = frequency_class(block.frequency(self._ploidy), self._bounds)
        values = np.stack([sharing, moran])
        members = [values[:, (classes == name) & block.varies] for name in CLASSES]
        sums = [[np.nansum(x, axis=1), np.isfinite(x).sum(axis=1)] for x in members]
        return np.transpose(sums, (1, 2, 0, 3))

    def tables(self, batches: Floats) -> dict[str, pd.DataFrame]:
        """The tables of `allele_sharing` and `morans_i`, from batches of tallies."""
        sums, counts = np.moveaxis(leave_one_out(batches), 1, 0)
        which, distance = np.indices(sums.shape[2:]).reshape(2, -1)
        keys = {
            "frequency_class": np.array(CLASSES)[which],
            "max_frequency": np.array([*self._bounds, 1])[which],
            "distance": self._distances[distance],
        }
        return {
            name: pd.DataFrame(
                keys
                | jackknifed(name, ratio(sums[:, statistic], counts[:, statistic]))
                | {"variants": counts[0, statistic].ravel().astype(int)}
            )
            for statistic, name in enumerate(("sharing", "morans_i"))
        }


def allele_sharing(
    genotypes: Any,
    coordinates: ArrayLike,
    *,
    distances: Sequence[float] | None = None,
    metric: str = "manhattan",
    bounds: Sequence[float] = BOUNDS,
    partners: str = "all",
    ploidy: int | None = None,
) -> pd.DataFrame:
    """How much likelier than at random a carrier's neighbour is to carry the allele too.

    The table gives `sharing` by `frequency_class` and `distance`, with 95% limits from a
    jackknife over 16 runs of consecutive variants. `distances` are the bins' upper ends: by
    default every whole number on a small grid, or else 0 and twenty equal steps. `bounds` are
    the highest rare and low frequencies.

    With `partners="later"`, a carrier is compared only with people later in the sample. That is
    the formula of Mathieson & McVean, and it depends on the order of the people.
    """
    options = {"distances": distances, "metric": metric, "bounds": bounds, "partners": partners}
    return by_distance(genotypes, coordinates, ploidy, options)["sharing"]


def morans_i(
    genotypes: Any,
    coordinates: ArrayLike,
    *,
    distances: Sequence[float] | None = None,
    metric: str = "manhattan",
    bounds: Sequence[float] = BOUNDS,
    ploidy: int | None = None,
) -> pd.DataFrame:
    """The correlation between the genotypes of people at each distance; see `allele_sharing`.

    Without structure its expectation is -1 / (people - 1).
    """
    options = {"distances": distances, "metric": metric, "bounds": bounds}
    return by_distance(genotypes, coordinates, ploidy, options)["morans_i"]


def by_distance(
    genotypes: Any, coordinates: ArrayLike, ploidy: int | None, options: dict[str, Any]
) -> dict[str, pd.DataFrame]:
    _validate.same_order(genotypes=genotypes, coordinates=coordinates)
    calls = Calls(genotypes, ploidy).require_genotypes()
    around = Neighbourhoods(coordinates, calls.n, calls.ploidy, **options)
    tallies = np.array(list(calls.map(around.tally, pieces=BATCHES)))
    runs = np.array_split(tallies, min(BATCHES, len(tallies)))
    return around.tables(np.array([run.sum(axis=0) for run in runs]))


def _edges(distances: Sequence[float] | None, places: Floats, metric: str) -> Floats:
    if distances is None:
        widest = cdist([places.min(axis=0)], [places.max(axis=0)], metric).item()
        on_a_grid = (places == places.round()).all() and widest < 128
        return np.arange(np.ceil(widest) + 1) if on_a_grid else np.linspace(0, widest, 21)
    edges = _validate.finite_array("distances", distances).ravel()
    _validate.whole_number("the number of distances", len(edges), 1, MAX_DISTANCES)
    if edges[0] < 0 or (np.diff(edges) <= 0).any():
        raise ValueError(f"distances must increase from 0 or more; got {distances}")
    return edges


@compiled
def _partners(place_of: Indices, bin_of: NDArray[np.uint8], bins: int) -> Floats:
    counts = np.zeros((2, len(place_of), bins))
    passed = np.zeros((len(bin_of), bins))  # by place, the people seen so far in each bin
    for person in range(len(place_of) - 1, -1, -1):
        here = place_of[person]
        for k in range(bins):
            counts[1, person, k] = passed[here, k]
        for there in range(len(bin_of)):
            passed[there, bin_of[here, there]] += 1
    for person in range(len(place_of)):
        for k in range(bins):
            counts[0, person, k] = passed[place_of[person], k] - (k == 0)
    return counts


@compiled
def _pairs(
    starts: Indices,
    people: Indices,
    values: Floats,
    place_of: Indices,
    bin_of: NDArray[np.uint8],
    bins: int,
) -> Floats:
    """For each variant and bin, the sum of genotype x genotype over ordered pairs of people."""
    pairs = np.zeros((len(starts) - 1, bins))
    at_place = np.zeros(len(bin_of))
    places, copies = np.empty(len(bin_of), np.uint32), np.empty(len(bin_of))
    for variant in range(len(pairs)):
        count = 0
        for entry in range(starts[variant], starts[variant + 1]):
            place = place_of[people[entry]]
            if at_place[place] == 0 and values[entry] > 0:
                places[count] = place
                count += 1
            at_place[place] += values[entry]
        sums = pairs[variant]
        for one in range(count):
            copies[one], at_place[places[one]] = at_place[places[one]], 0
            row, twice = bin_of[places[one]], 2 * copies[one]
            sums[0] += copies[one] ** 2
            for other in range(np.uint64(one)):
                sums[row[places[other]]] += twice * copies[other]
    return pairs
