"""Experiments that tally variants chunk by chunk, and never hold all their genotypes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter1d

from rarestrat import _seeds, _validate
from rarestrat._block import Block
from rarestrat._intervals import jackknifed, leave_one_out, ratio, running_batches
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.risks import Risks, centred_risks, keyed, named_risks
from rarestrat.experiments.signal_law import SignalLaw
from rarestrat.frequency import BOUNDS, CLASSES, RARE, frequency_class
from rarestrat.simulate.genealogies import Genealogies
from rarestrat.simulate.lattice import Lattice
from rarestrat.simulate.mutations import map_variants
from rarestrat.simulate.risk import risk_table
from rarestrat.structure.fst import Partitions
from rarestrat.structure.spatial import Neighbourhoods

Floats = NDArray[np.float64]

MAX_LOCI = 1000
_CORRELATIONS = np.arange(-100, 101) / 100
_BURDEN_LEVELS = np.arange(41) / 10


def example_variants(
    lattice: Lattice, frequencies: Sequence[float], seed: _seeds.Seed = None
) -> pd.DataFrame:
    """Where a variant near each derived frequency lives: its `carriers` in each cell (i, j)."""
    seed = _seeds.fixed(seed)
    genotypes = lattice.genealogies(16, seed).genotypes(200, seed, sparse=True)
    found = np.diff(genotypes.indptr) / lattice.n_individuals
    shuffled = _seeds.stream(seed, "examples").permutation(len(found))
    i, j = np.indices(lattice.sample_sizes.shape).reshape(2, -1)
    tables = []
    for example, frequency in enumerate(frequencies):
        frequency = _validate.number("each frequency", frequency, 1e-9, 1)
        other_class = frequency_class(found) != frequency_class(frequency)
        miss = np.abs(np.log(found / frequency)) + other_class
        best = shuffled[miss[shuffled].argmin()]
        homes = lattice.demes[genotypes[:, [best]].indices]
        cells = {"i": i, "j": j, "carriers": np.bincount(homes, minlength=len(i))}
        tables.append(pd.DataFrame({"example": example, "frequency": found[best], **cells}))
    return pd.concat(tables, ignore_index=True)


def risk_correlations(trees: Genealogies, risks: Risks, *, loci: int = 20) -> Experiment:
    """The correlation between genotype and risk, in each class of minor allele frequency.

    Table "density" is its distribution, smoothed by a Gaussian kernel of width 0.02.
    Table "tail" is the `share` of variants whose correlation is at least that far from zero.
    """
    maps = {name: trees.lattice.cell_means(risk) for name, risk in named_risks(risks).items()}
    centred = centred_risks(trees.lattice, risks)
    lengths = np.linalg.norm(centred, axis=1)
    unit_risks = centred.T / np.where(lengths > 0, lengths, 1)
    size, step = len(_CORRELATIONS), _CORRELATIONS[1] - _CORRELATIONS[0]

    def tally(block: Block) -> Floats:
        correlations = np.clip(block.times(unit_risks).T / np.sqrt(block.spread), -1, 1)
        classes = frequency_class(block.maf(1))
        sums = np.zeros((2, len(maps), len(CLASSES), size))
        for risk, group in np.ndindex(sums.shape[1:3]):
            values = correlations[risk, classes == CLASSES[group]]
            sums[0, risk, group] = _spread_over(size, (values + 1) / step)
            reach = np.bincount((size // 2 + np.abs(values) / step).astype(int), minlength=size)
            sums[1, risk, group] = reach[::-1].cumsum()[::-1]
        return sums

    def tabulate(batches: Floats) -> Tables:
        near, beyond = np.moveaxis(leave_one_out(batches), 1, 0)
        smoothed = gaussian_filter1d(near, 0.02 / step)
        totals, some = beyond[..., :1], slice(size // 2, None, 5)
        keys = partial(keyed, risk=list(maps), frequency_class=CLASSES)
        density, tail = ratio(smoothed, totals) / step, ratio(beyond, totals)[..., some]
        return {
            "density": keys(correlation=_CORRELATIONS).assign(**jackknifed("density", density)),
            "tail": keys(correlation=_CORRELATIONS[some]).assign(**jackknifed("share", tail)),
            "risk": risk_table(maps),
        }

    return _tallied(trees, loci, tally, tabulate)


def burden_inflation(
    trees: Genealogies, risks: Risks, variants: Sequence[int] = (1, 3, 10), *, rare: float = RARE
) -> Experiment:
    """QQ curves (table "burden") of tests on the summed alleles of so many `variants` in a gene.

    Each genealogy is a gene, whose variants have a derived frequency up to `rare`. As in
    `expected_qq`, the trait's noise is integrated out. A constant burden is left out.
    """
    sizes = sorted({_validate.whole_number("variants", k, 1, MAX_LOCI) for k in np.ravel(variants)})
    if not sizes:
        raise ValueError("variants is empty; give at least one number of variants in a gene")
    maps, centred = named_risks(risks), centred_risks(trees.lattice, risks)
    laws = [SignalLaw(risk) for risk in centred]
    first_loci = np.arange(sizes[-1]) < np.array(sizes)[:, None]
    longest = max(len(law.signals) for law in laws)

    def tally(block: Block) -> Floats:
        genes = scipy.sparse.eye_array(block.size // sizes[-1])
        burdens = Block(scipy.sparse.kron(genes, first_loci * 1.0, format="csr") @ block.matrix())
        signals = np.abs(burdens.times(centred.T)).T / np.sqrt(burdens.spread)
        sums = np.zeros((len(maps), len(sizes), longest))
        for risk, which in np.ndindex(sums.shape[:2]):
            some, grid = signals[risk, which :: len(sizes)], laws[risk].signals
            places = np.interp(some[~np.isnan(some)], grid, np.arange(len(grid)))
            sums[risk, which, : len(grid)] = _spread_over(len(grid), places)
        return sums

    def tabulate(batches: Floats) -> Tables:
        weights = leave_one_out(batches)
        observed = [law.observed(weights[:, k], _BURDEN_LEVELS) for k, law in enumerate(laws)]
        keys = keyed(risk=list(maps), variants=sizes, expected=_BURDEN_LEVELS)
        return {"burden": keys.assign(**jackknifed("observed", np.stack(observed, axis=1)))}

    return _tallied(trees, sizes[-1], tally, tabulate, unit="genes", frequency=(0, rare))


def spatial_structure(
    trees: Genealogies,
    *,
    loci: int = 10,
    distances: Sequence[float] | None = None,
    bounds: Sequence[float] = BOUNDS,
    partners: str = "all",
) -> Experiment:
    """Tables "sharing" and "morans_i" (see `allele_sharing`), and "fst" between the grid's halves.

    Each has a `migration` column, so that two lattices' experiments can be added.
    """
    lattice, n = trees.lattice, trees.lattice.n_individuals
    options: dict[str, Any] = {"distances": distances, "bounds": bounds, "partners": partners}
    around = Neighbourhoods(lattice.coordinates, n, 1, **options)
    halves = Partitions({"halves": lattice.blocks(2, 1)}, n, 1)

    def tally(block: Block) -> Floats:
        return np.concatenate([halves.tally(block), around.tally(block).ravel()])

    def tabulate(batches: Floats) -> Tables:
        tables = around.tables(batches[:, 2:].reshape(len(batches), *around.shape))
        tables["fst"] = pd.DataFrame(jackknifed("fst", halves.fst(leave_one_out(batches[:, :2]))))
        for table in tables.values():
            table.insert(0, "migration", lattice.migration)
        return tables

    return _tallied(trees, loci, tally, tabulate)


def fst_by_partition(
    trees: Genealogies, partitions: Mapping[str, ArrayLike], *, loci: int = 5
) -> Experiment:
    """Table "fst": `fst` for each named list of group labels, all from the same variants."""
    groups = Partitions(partitions, trees.lattice.n_individuals, 1)
    keys = {
        "partition": list(partitions),
        "groups": groups.n_groups,
        "smallest_share": groups.smallest_share.round(4),
    }

    def tabulate(batches: Floats) -> Tables:
        return {"fst": pd.DataFrame(keys | jackknifed("fst", groups.fst(leave_one_out(batches))))}

    return _tallied(trees, loci, groups.tally, tabulate)


def _tallied(
    trees: Genealogies,
    loci: int,
    tally: Callable[[Block], Floats],
    tabulate: Callable[[Floats], Tables],
    *,
    unit: str = "genealogies",
    frequency: tuple[float, float] = (0.0, 1.0),
) -> Experiment:
    """Add up `tally` over the chunks, in batches for the jackknife."""
    loci = _validate.whole_number("loci", loci, 1, MAX_LOCI)

    def tables(batches: Floats, done: int) -> Tables:
        made = tabulate(batches)
        return {k: v.assign(**{unit: done}) if "low" in v else v for k, v in made.items()}

    def steps() -> Iterator[Progress]:
        def work(genotypes: Any) -> tuple[int, Floats]:
            return genotypes.shape[1] // loci, tally(Block(genotypes.T))

        for done, batches in running_batches(
            map_variants(trees, work, loci, trees.seed, frequency)
        ):
            yield Progress.counted(done, len(trees), unit, partial(tables, batches, done))

    return Experiment(steps)


def _spread_over(size: int, places: Floats) -> Floats:
    """A histogram in which each value is shared between the two grid points beside it."""
    below = np.minimum(places.astype(int), size - 2)
    upper = places - below
    return np.bincount(np.r_[below, below + 1], np.r_[1 - upper, upper], size).astype(float)
