"""The user's trait under each correction: single variants, and genes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _seeds
from rarestrat._intervals import BATCHES, jackknifed, leave_one_out, ratio
from rarestrat.association.genes.analysis import GeneResult
from rarestrat.association.genes.api import gene_tests
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.permutation import Adaptive
from rarestrat.association.scan import Scanner
from rarestrat.experiments.audit.inventory import classes
from rarestrat.experiments.audit.markers import FOLDS, Markers, thinned
from rarestrat.experiments.audit.regions import Regions, as_gene
from rarestrat.experiments.experiment import Tables
from rarestrat.frequency import CLASSES
from rarestrat.io.samples import People

Floats = NDArray[np.float64]

ALPHAS = (0.01, 0.001)
MIXED_MODEL_PEOPLE = 5000  # its time grows with their cube
_PANELS = {"none": None, "pca": "common", "all_variant_pca": "all"}
_MOST_SCANNED = (50_000, 10_000, 10_000)  # by class
_SHUFFLES = 5
_PERMUTED_BELOW, _DEEPEST = 0.01, 10


def require_testable(people: People) -> None:
    if people.trait is not None and not NullModel(people.trait, people.covariates).identifiable:
        raise ValueError("not identifiable: the covariates separate the cases from the controls")


def scans_and_genes(markers: Markers, regions: Regions, seed: int) -> Tables:
    data, people = markers.data, markers.data.people
    assert people.trait is not None
    trait, kinds = people.trait[markers.people], classes(data)
    given = np.empty((len(people.ids), 0)) if people.covariates is None else people.covariates
    given = given[markers.people]
    each = zip(CLASSES, _MOST_SCANNED, strict=True)
    scanned = np.sort(np.concatenate([thinned(np.flatnonzero(kinds == k), n) for k, n in each]))
    mixed = markers.count("common") >= 10 and len(trait) <= MIXED_MODEL_PEOPLE
    kinship = markers.kinship("common") if mixed else None
    scanner = Scanner(markers.calls.columns(scanned), kinship=kinship, ploidy=2)

    def scan(*how: str, order: Any = slice(None), covariates: Floats = given, **more: Any) -> Any:
        found = scanner.scan(trait[order], *how, covariates=covariates[order], **more)
        return found["p_value"].to_numpy()

    p = {"none": scan(), "genomic_control": scan("genomic_control")}
    p |= {name: np.full(len(scanned), np.nan) for name, panel in _PANELS.items() if panel}
    genes = []
    for fold in range(FOLDS):
        others, here = markers.without(fold), markers.fold(scanned) == fold
        own = {k: x for k, x in regions.items() if markers.fold(x[0] if len(x) else 0) == fold}
        for name, panel in _PANELS.items():
            covariates = np.column_stack([given, others.pcs(panel)]) if panel else given
            if panel and here.any() and NullModel(trait, covariates).identifiable:
                p[name][here] = scan(covariates=covariates, variants=np.flatnonzero(here))
            if own:
                genes.append(_genes(markers, own, trait, covariates, seed).assign(correction=name))
        del others
    if mixed:
        p["mixed_model"] = scan("mixed_model", variance_ratio="null")
    if people.coordinates is not None:
        points = people.coordinates[markers.people]
        placed = np.column_stack([given, 0 * points])  # drops those who have no place
        p["spatial"] = scan("spatial", covariates=placed, coordinates=points)
    rng, known = _seeds.stream(seed, "shuffled traits"), np.isfinite(trait + given.sum(axis=1))
    shuffled = []
    for _ in range(_SHUFFLES):
        order = np.arange(len(trait))
        order[known] = rng.permutation(order[known])
        shuffled.append(scan(order=order))
    tables = _summaries(p, np.array(shuffled), kinds[scanned])
    if genes:
        table = pd.concat(genes)[["gene", "correction", *GeneResult._fields]]
        tables["genes"] = table.sort_values(["p_value", "gene"], kind="stable", ignore_index=True)
    return tables


def _genes(markers: Markers, own: Regions, trait: Floats, covariates: Floats, seed: int) -> Any:
    """Large-sample P-values; small ones are then permuted, and the very smallest followed down."""
    tests = ["sum" if markers.data.people.is_binary else "skat", "skat_o"]

    def tested(names: Any, method: str, **options: Any) -> pd.DataFrame:
        genes = {x: as_gene(markers.calls, markers.data.variants, own[x], x) for x in names}
        return gene_tests(genes, trait, tests, method, seed, covariates=covariates, **options)

    table = tested(own, "asymptotic")
    ranked = table[table["p_value"] < _PERMUTED_BELOW].sort_values("p_value")["gene"].unique()
    again = [tested(ranked[:_DEEPEST], "auto")] if len(ranked) else []
    if len(rest := ranked[_DEEPEST:]):
        again.append(tested(rest, "permutation", permutations=Adaptive(0.002)))
    return pd.concat([table[~table["gene"].isin(ranked)], *again])


def _summaries(p: dict[str, Floats], shuffled: Floats, kinds: NDArray[np.str_]) -> Tables:
    """QQ curves; and the small P-values, as a multiple of those that a shuffled trait gives."""
    curves, rates = [], []
    for kind in CLASSES:
        null = shuffled[:, kinds == kind]
        for correction, values in {**p, "shuffled": shuffled}.items():
            values = values[..., kinds == kind]
            ordered = np.sort(values[np.isfinite(values)])
            if not len(ordered):
                continue
            keys = {"frequency_class": kind, "correction": correction}
            count = len(ordered) // (_SHUFFLES if correction == "shuffled" else 1)
            ranks = np.unique(np.geomspace(len(ordered) // count, len(ordered), 80).round()).astype(
                int
            )
            logs = -np.log10([ranks / len(ordered), ordered[ranks - 1]])
            curves.append(
                pd.DataFrame({**keys, "expected": logs[0], "observed": logs[1], "variants": count})
            )
            for alpha in ALPHAS if correction != "shuffled" else ():
                hits = np.array(
                    [values <= alpha, (null <= alpha).mean(0), np.full(len(values), alpha)]
                )
                runs = np.array_split(hits[:, np.isfinite(values)], min(BATCHES, count), axis=1)
                found, by_chance, nominal = leave_one_out(np.array([x.sum(1) for x in runs])).T
                limits = jackknifed("inflation", ratio(found, np.maximum(by_chance, nominal)))
                rates.append(pd.DataFrame({**keys, "alpha": alpha, **limits, "variants": count}))
    rates = [table.assign(low=table["low"].clip(lower=0)) for table in rates]
    both = {"qq": curves, "inflation": rates}
    return {name: pd.concat(parts, ignore_index=True) for name, parts in both.items() if parts}
