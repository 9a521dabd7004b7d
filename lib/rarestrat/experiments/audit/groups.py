"""How alleles are shared between named groups, and between neighbours."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat._intervals import jackknifed, ratio
from rarestrat.experiments.audit.inventory import BOUNDS, classes
from rarestrat.experiments.audit.markers import PANELS, Markers, batched, thinned
from rarestrat.experiments.experiment import Tables
from rarestrat.experiments.plan import migration_at
from rarestrat.experiments.separation import limiting_r2
from rarestrat.frequency import CLASSES
from rarestrat.structure.all_variants import minor_counts
from rarestrat.structure.spatial import by_distance
from rarestrat.structure.weir_cockerham import group_counts, summed_components

Floats = NDArray[np.float64]

_MOST_ON_THE_MAP = (20_000, 5000, 500)  # by class; the work grows with carriers squared
_NEAREST_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1)  # of pairs, up to each distance


def between_groups(markers: Markers) -> Tables:
    if (labels := markers.data.people.group) is None:
        return {}
    names, sizes = np.unique(labels := labels[markers.people], return_counts=True)
    names = names[(names != "") & (sizes > 1)]
    if len(names) < 2:
        return {}
    members = 1.0 * (labels[:, None] == names)
    return _sharing(markers, names, members) | {"fst": _pairs(markers, names, members)}


def _sharing(markers: Markers, names: NDArray[Any], members: Floats) -> Tables:
    """For each variant, the chance that two people both carry it, against that for any two."""
    size = len(names)

    def tally(block: Block) -> Floats:
        n, copies, heterozygotes = group_counts(block, members)
        squares = 2 * copies - heterozygotes
        both, pairs = copies.sum(0) ** 2 - squares.sum(0), n.sum(0) * (n.sum(0) - 1)
        weight = np.nan_to_num(ratio(pairs, both.round(6)))
        mean, counted = np.nan_to_num(ratio(copies, n)), (n > 0) * (weight > 0) * 1.0
        sums = np.array([(weight * mean) @ mean.T, counted @ counted.T])
        within = weight * ratio(copies**2 - squares, n * (n - 1))
        sums[:, *np.diag_indices(size)] = np.nansum(within, 1), (counted * (n > 1)).sum(1)
        return sums

    kinds, upper = classes(markers.data), np.triu_indices(size)
    pairs_within = members.sum(axis=0) * (members.sum(axis=0) - 1)
    each, pooled = [], []
    for name in CLASSES:
        found = batched(markers.calls, np.flatnonzero(kinds == name), tally, (2, size, size))
        sums, counts = found[:, 0], found[:, 1]
        keys = {"frequency_class": name, "first": names[upper[0]], "second": names[upper[1]]}
        limits = jackknifed("sharing", ratio(sums, counts)[:, *upper])
        each.append(pd.DataFrame({**keys, **limits, "variants": counts[0][upper].astype(int)}))
        within = ratio(*(x.diagonal(axis1=1, axis2=2) @ pairs_within for x in (sums, counts)))
        row = pd.DataFrame({"frequency_class": name, **jackknifed("sharing", within)})
        pooled.append(row.assign(variants=int(counts[0].max())))
    return {
        "sharing_within": pd.concat(pooled, ignore_index=True),
        "sharing_by_group": pd.concat(each, ignore_index=True),
    }


def _pairs(markers: Markers, names: NDArray[Any], members: Floats) -> pd.DataFrame:
    """F_ST at the pruned common variants, and how well each panel's PCs tell the pair apart."""
    pair = np.array(np.triu_indices(len(names), 1))
    calls, shape = markers.calls, pair.shape

    def components(block: Block) -> Floats:
        return summed_components(group_counts(block, members)[:, pair])

    def shared(block: Block) -> Floats:
        return np.sum(group_counts(block, members)[1][pair].sum(axis=0) >= 2, axis=1)

    between, total = batched(calls, markers.common, components, shape).swapaxes(0, 1)
    table = pd.DataFrame({"first": names[pair[0]], "second": names[pair[1]]})
    table = table.assign(**jackknifed("fst", ratio(between, total)))
    sizes = members.sum(axis=0)[pair]
    table["people"] = people = sizes.sum(axis=0).astype(int)
    table["like_migration"] = table["fst"].map(migration_at)
    in_pair = np.zeros(shape[1])
    for panel, variants in zip(PANELS, (markers.common, markers.rarer), strict=True):
        scores, independent, _ = markers.summaries[panel]
        in_pair = in_pair + batched(calls, variants, shared, shape[1:])[0]
        worth = np.maximum(in_pair * independent / max(markers.count(panel), 1), 1e-9)
        table[f"{panel}_threshold"] = 1 / np.sqrt(people * worth)
        table[f"{panel}_best_r2"] = limiting_r2(people, sizes[0] / people, table["fst"], worth)
        table[f"{panel}_r2"] = [_explained(scores, members[:, both]) for both in pair.T]
    return table.sort_values("fst", kind="stable", ignore_index=True)


def _explained(scores: Floats, two: Floats) -> float:
    """The adjusted R^2 of group on the PCs, among the people of two groups."""
    either = two.any(axis=1)
    x, y = (part[either] - part[either].mean(axis=0) for part in (scores, two[:, 0]))
    if (df := len(y) - 1 - x.shape[1]) < 10:
        return np.nan
    left = y - x @ np.linalg.lstsq(x, y)[0]
    return max(1 - (left @ left / df) / y.var(ddof=1), 0)


def on_the_map(markers: Markers) -> Tables:
    if (points := markers.data.people.coordinates) is None:
        return {}
    placed = markers.people & np.isfinite(points).all(axis=1)
    points, calls = points[placed], Calls(markers.data.genotypes, 2).of(placed)
    if len(np.unique(points, axis=0)) < 2:
        raise ValueError("the coordinates are missing or the same for everyone")
    apart = pdist(points[thinned(np.arange(len(points)), 1000)])
    edges = np.unique(np.quantile(apart, _NEAREST_SHARES, method="higher"))
    options = {"distances": edges, "metric": "euclidean", "bounds": BOUNDS}
    kinds = np.where(minor_counts(calls).round() >= 2, classes(markers.data), "")
    chosen = [
        thinned(np.flatnonzero(kinds == name), most)
        for name, most in zip(CLASSES, _MOST_ON_THE_MAP, strict=True)
    ]
    if not len(variants := np.sort(np.concatenate(chosen))):
        return {}
    found = by_distance(calls.columns(variants), points, 2, options)
    return {"sharing_by_distance": found["sharing"], "morans_i": found["morans_i"]}
