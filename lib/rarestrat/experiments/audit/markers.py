"""A cohort's ancestry markers: the relatives that they reveal, and their PCs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _parallel
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat._intervals import BATCHES, jackknifed, leave_one_out, ratio
from rarestrat.experiments.audit.inventory import BOUNDS, classes
from rarestrat.experiments.experiment import Tables
from rarestrat.frequency import CLASSES
from rarestrat.io.dataset import Dataset
from rarestrat.structure.all_variants import minor_counts
from rarestrat.structure.pruning import prune
from rarestrat.structure.relatedness import Relatedness, kinship

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

PANELS = ("common", "all")
N_PCS = 10
FOLDS = 5
SECOND_DEGREE = 2**-3.5  # KING's lower limit of the kinship coefficient


class Summary(NamedTuple):
    pcs: Floats
    independent: float  # the number of unlinked markers that the panel is worth
    pc1_without_last_fold: Floats


@dataclass(frozen=True, eq=False)
class Markers:
    """Of the `people` (a mask), from pruned `common` variants and `rarer` ones that are shared."""

    data: Dataset
    people: NDArray[np.bool_]
    common: Indices
    rarer: Indices
    sums: tuple[NDArray[np.float32], ...]  # of each of the two: kinship x their number

    @classmethod
    def of(cls, data: Dataset, people: NDArray[np.bool_]) -> Markers:
        calls = Calls(data.genotypes, 2).of(people)
        common = _pruned(calls)
        return cls._with_rarer(data, people, common, _summed_kinship(calls, common))

    @classmethod
    def of_unrelated(cls, data: Dataset) -> tuple[Markers, pd.DataFrame]:
        """And the pairs of relatives, one of each of which is set aside."""
        calls = Calls(data.genotypes, 2)
        common = _pruned(calls)
        summed = _summed_kinship(calls, common)
        first, second, closeness = _relatives(calls, common, summed)
        kept = _one_of_each(first, second, calls.n)
        ids = data.people.ids
        pairs = {"first": ids[first], "second": ids[second], "kinship": closeness}
        pairs["set_aside"] = ids[np.where(kept[second], first, second)]
        if kept.sum() < 4:
            raise ValueError("these people are all close relatives, or copies of each other")
        summed = summed[np.ix_(kept, kept)]
        return cls._with_rarer(data, kept, common, summed), pd.DataFrame(pairs)

    @classmethod
    def _with_rarer(cls, data: Dataset, people: Any, common: Indices, summed: Any) -> Markers:
        calls = Calls(data.genotypes, 2).of(people)
        counts = minor_counts(calls)
        rarer = np.flatnonzero((counts.round() >= 2) & (counts < BOUNDS[1] * 2 * calls.n))
        rarer = np.setdiff1d(rarer, common)
        return cls(data, people, common, rarer, (summed, _summed_kinship(calls, rarer)))

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.data.genotypes, 2).of(self.people)

    def fold(self, variants: Any) -> Any:
        """Which fifth of the genome each is in."""
        return variants * FOLDS // self.calls.n_variants

    def without(self, fold: int) -> Markers:
        """So that what is tested in that fold does not correct itself."""
        both = self.common, self.rarer
        sums = tuple(
            summed - _summed_kinship(self.calls, x[self.fold(x) == fold])
            if (self.fold(x) != fold).any()
            else 0 * summed
            for summed, x in zip(self.sums, both, strict=True)
        )
        common, rarer = (x[self.fold(x) != fold] for x in both)
        return replace(self, common=common, rarer=rarer, sums=sums)

    def count(self, panel: str) -> int:
        return len(self.common) + len(self.rarer) * (panel == "all")

    def kinship(self, panel: str, among: Indices | None = None) -> Floats:
        parts = [x if among is None else x[np.ix_(among, among)] for x in self.sums]
        matrix = parts[0].astype(np.float64)
        if panel == "all":
            matrix += parts[1]
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
        matrix /= max(self.count(panel), 1)
        return matrix

    def pcs(self, panel: str, count: int = N_PCS, among: Indices | None = None) -> Floats:
        """At most one for every ten people or markers."""
        related = Relatedness(self.calls.n if among is None else len(among))
        related.matrix = self.kinship(panel, among)
        return related.components(min(count, related.n // 10, self.count(panel) // 10))[1]

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        rest = self.without(FOLDS - 1)
        return {x: Summary(self.pcs(x), self._independent(rest, x), rest.pcs(x, 1)) for x in PANELS}

    def _independent(self, rest: Markers, panel: str) -> float:
        """From the variance, 1 / M, by which the kinship at M markers strays from the rest's."""
        count, others = self.count(panel), rest.count(panel)
        if not 0 < others < count:
            return count
        whole, part = (x.sums[: 1 + (panel == "all")] for x in (self, rest))
        squares = 0.0
        for span in _parallel.spans(self.calls.n, 256):
            rows = slice(span.start, span.stop)
            strays = sum(
                x[rows] / count - y[rows] / others for x, y in zip(whole, part, strict=True)
            )
            squares += float(np.sum(np.square(strays)))
        by_chance = (float(sum(map(np.trace, whole))) / count) ** 2 * (1 / others - 1 / count)
        return count * by_chance / max(squares, by_chance, 1e-12)

    def tables(self) -> Tables:
        people, n = self.data.people, self.calls.n
        pcs = {"id": people.ids[self.people]}
        if people.group is not None:
            pcs["group"] = people.group[self.people]
        megabases = self.data.variants.assign(position=lambda x: x["position"] // 10**6)
        spread = len(megabases.drop_duplicates(["chromosome", "position"]))
        rows = []
        for panel, (scores, independent, _) in self.summaries.items():
            pcs |= {f"{panel}_pc{k}": x for k, x in enumerate(scores.T * np.sqrt(n), 1)}
            least = float(ratio(np.ones(()), np.sqrt(n * independent)))
            rows.append((panel, self.count(panel), round(independent), n, least, spread))
        columns = ["panel", "markers", "independent", "people", "detectable_fst", "megabases"]
        return {
            "pcs": pd.DataFrame(pcs),
            "markers": pd.DataFrame(rows, columns=columns),
            "held_out": self._held_out(),
        }

    def _held_out(self) -> pd.DataFrame:
        """The mean chi-square of the last fold's variants, against PC1 of the other folds."""
        axis, kinds, rows = self.summaries["all"].pc1_without_last_fold, classes(self.data), []

        def tally(block: Block) -> Floats:
            squares = (block.n - 1) * block.times(axis).sum(axis=1) ** 2 / block.spread
            return np.array([np.nansum(squares), np.isfinite(squares).sum() * axis.shape[1]])

        for name in CLASSES:
            own = np.flatnonzero(kinds == name)
            sums = batched(self.calls, own[self.fold(own) == FOLDS - 1], tally, (2,))
            limits = jackknifed("inflation", ratio(*sums.T))
            rows.append(
                pd.DataFrame({"frequency_class": name, **limits, "variants": int(sums[0, 1])})
            )
        return pd.concat(rows, ignore_index=True)


def batched(calls: Calls, variants: Indices, tally: Any, shape: tuple[int, ...]) -> Floats:
    """`leave_one_out` of the tallies of 16 runs of these variants, which linkage hardly joins."""

    def summed(run: Indices) -> Floats:
        blocks = (calls.block(run[x.start : x.stop]) for x in _parallel.spans(len(run), 512))
        return sum(map(tally, blocks), np.zeros(shape))

    runs = np.array_split(variants, np.clip(len(variants), 1, BATCHES))
    return leave_one_out(np.array(list(_parallel.in_order(summed, runs))))


def thinned(variants: Indices, most: int) -> Indices:
    return variants[np.linspace(0, len(variants) - 1, min(most, len(variants))).astype(int)]


def _pruned(calls: Calls) -> Indices:
    common = np.flatnonzero(minor_counts(calls) >= BOUNDS[1] * 2 * calls.n)
    return common[prune(calls.columns(common), ploidy=2)] if len(common) else common


def _summed_kinship(calls: Calls, variants: Indices) -> NDArray[np.float32]:
    if len(variants):
        genotypes = calls.columns(variants)
        if varying := np.count_nonzero(minor_counts(Calls(genotypes, 2))):
            return np.multiply(kinship(genotypes, ploidy=2), varying, dtype=np.float32)
    return np.zeros((calls.n, calls.n), np.float32)


def _relatives(calls: Calls, common: Indices, summed: Any) -> tuple[Indices, Indices, Floats]:
    """By KING-robust (Manichaikul et al. 2010), which population structure does not inflate."""
    sums = np.zeros((calls.n, 2))
    for span in _parallel.spans(len(common), 2048):
        block = calls.block(common[span.start : span.stop])
        maf = block.maf(2)[:, None]
        sums += (block.matrix() == 1).T @ (2 * maf * (1 - maf)) ** [-1.0, -2.0]
    heterozygous, own, found = sums[:, 0], summed.diagonal(), []
    # About five standard errors, so that few markers do not make relatives by chance.
    least = np.maximum(SECOND_DEGREE, 3 * ratio(np.sqrt(sums[:, 1]), heterozygous))
    for one in range(calls.n):
        distance = own[one] + own[:one] - 2 * summed[one, :one]
        closeness = 0.5 - ratio(distance, 4 * np.minimum(heterozygous[one], heterozygous[:one]))
        close = np.flatnonzero(closeness > np.maximum(least[one], least[:one]))
        found += [(other, one, closeness[other]) for other in close]
    first, second, closeness = np.array(found).reshape(-1, 3).T
    return first.astype(int), second.astype(int), closeness


def _one_of_each(first: Indices, second: Indices, n: int) -> NDArray[np.bool_]:
    """Set aside whoever has the most relatives, until no pair is left."""
    kept = np.ones(n, bool)
    while (left := kept[first] & kept[second]).any():
        relatives = np.bincount(np.r_[first[left], second[left]], minlength=n)
        kept[n - 1 - relatives[::-1].argmax()] = False
    return kept
