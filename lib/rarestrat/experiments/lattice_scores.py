"""Corrections on the lattice, scored on the same studies by false positives and by power."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _parallel, _seeds, _validate
from rarestrat._intervals import mean_margin, with_limits
from rarestrat.association import scan
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.local_permutation import local_permutations, permutation_scan
from rarestrat.experiments.contenders import (
    Correction,
    Corrections,
    Failures,
    Sample,
    adjustment_from,
    named,
)
from rarestrat.experiments.corrections import Studies
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.risks import Risks, drawn, keyed, named_risks
from rarestrat.experiments.verdicts import Adjustment
from rarestrat.frequency import LOW, RARE
from rarestrat.simulate.traits import binary_trait, quantitative_trait
from rarestrat.structure.all_variants import few_copy_pca
from rarestrat.structure.relatedness import pca

Floats = NDArray[np.float64]

LATTICE_CORRECTIONS = (*scan.CORRECTIONS, "pca_100", "few_copy_pca", "locperm", "true_risk")
LEVEL = 0.001
_CAUSAL = ("common", "local rare", "scattered rare")
_MEASURES = ("false positives", "tenth largest", "information")
_KEPT = 0.1  # the share of a study's P-values from which thresholds are calibrated


class _Contest:
    """One study, and what its corrections work out only once."""

    def __init__(self, studies: Studies, index: int, noise: float) -> None:
        self.study, self.seed = studies.study(index), studies.seed_of(index)
        self._regions = np.arange(self.study.genotypes.shape[1]) // studies.loci
        places = studies.lattice.coordinates
        self._places = _seeds.stream(self.seed, "coordinates").normal(places, noise)
        frequency = self.study.genotypes.mean(axis=0)
        self._maf = np.minimum(frequency, 1 - frequency)
        self.null = np.arange(self.study.tests)

    def causal(self, count: int) -> list[int]:
        """So many variants of each kind, rare ones having a MAF of 1% or more."""
        local, rare = np.arange(len(self._maf)) < len(self.null), (self._maf >= 0.01)
        rare &= self._maf <= RARE
        kinds, rng = (local & (self._maf > LOW), local & rare, ~local & rare), self.rng("causal")
        if count and not all(kind.any() for kind in kinds):
            raise ValueError("power needs common, rare and `scattered` variants in the Studies")
        return [each for kind in kinds if count for each in rng.choice(np.flatnonzero(kind), count)]

    def rng(self, stage: str, *position: int) -> np.random.Generator:
        return _seeds.stream(self.seed, stage, *position)

    def summary(self, table: pd.DataFrame) -> Floats:
        """The null's measures, and then its smallest P-values."""
        p, maf = np.sort(table["p_value"].fillna(1)), self._maf[self.null]
        weights = maf * (1 - maf) * (maf <= RARE)
        left = table["information"].fillna(0) if "information" in table else np.nan * maf
        tenth = -np.log10(p[max(round(LEVEL * len(p)), 1) - 1])
        measures = [np.mean(p <= LEVEL) / LEVEL, tenth, weights @ left / weights.sum()]
        return np.r_[measures, p[: int(np.ceil(_KEPT * len(p)))]]

    def scanned(
        self, correction: Correction, trait: Floats, risk: Floats, variants: Any
    ) -> pd.DataFrame:
        run = partial(self.study.scanner.scan, variants=variants)
        if correction == "pca_100":
            return run(trait, "pca", n_pcs=100)
        if correction in scan.CORRECTIONS:
            return run(trait, str(correction), coordinates=self._places, regions=self._regions)
        if callable(correction):
            found = adjustment_from(correction, Sample(self.study.genotypes, trait, self._places))
        else:
            found = Adjustment(risk) if correction == "true_risk" else getattr(self, correction)
        if found.permutations is not None:
            residual = NullModel(trait, found.covariates).residual
            p = permutation_scan(self.study.genotypes[:, variants], residual, found.permutations)
            return pd.DataFrame({"p_value": p})
        if found.dropped is not None:
            trait = np.where(found.dropped, np.nan, trait)
        return run(trait, covariates=found.covariates)

    @cached_property
    def few_copy_pca(self) -> Adjustment:
        return Adjustment(few_copy_pca(self.study.genotypes).scores)

    @cached_property
    def locperm(self) -> Adjustment:
        components = pca(self.study.genotypes)
        return Adjustment(permutations=local_permutations(components, 500, seed=self.seed))


def lattice_scores(
    studies: Studies,
    risks: Risks,
    corrections: Corrections = LATTICE_CORRECTIONS,
    *,
    prevalence: float | None = None,
    causal: int = 2,
    effect: float = 0.03,
    coordinate_noise: float = 0.0,
) -> Experiment:
    """Table "scores": a `value` for each risk, correction and `measure`, averaged over studies.

    A correction is one of `LATTICE_CORRECTIONS`, or a function that takes a `Sample` and returns
    covariates or an `Adjustment`. One that fails is named in table "errors", and has no scores.

    - "false positives": null P-values up to 0.001, over the number expected.
    - "tenth largest": -log10 P at that quantile, which is the tenth of 10,000. "excess" is its
      distance above that of "true_risk", if that is among the corrections.
    - "information": the share of the rare variants' variance that is left.
    - "power, ...": for a variant whose effect has `effect` times the noise's variance, at the
      threshold that gives this correction the expected false positives. Each study tries `causal`
      of each kind, one at a time.

    With a `prevalence`, the trait is a `binary_trait`. `coordinate_noise` is the standard
    deviation of the error in people's coordinates, in demes.
    """
    lattice, contenders = studies.lattice, named(corrections, LATTICE_CORRECTIONS)
    causal = _validate.whole_number("causal", causal, 0, 1000)
    effect = _validate.number("effect", effect, 0, 10)
    noise = _validate.number("coordinate_noise", coordinate_noise, 0, 1000)
    names, kept = list(named_risks(risks)), int(np.ceil(_KEPT * studies.genealogies * studies.loci))
    shape = (len(names), len(contenders), len(_MEASURES) + kept + len(_CAUSAL) * causal)

    def trait_of(risk: Any, seed: _seeds.Seed, genetic: Any = 0.0) -> Floats:
        if prevalence is None:
            return quantitative_trait(lattice, risk, seed) + genetic
        return binary_trait(lattice, risk, seed, prevalence=prevalence, liability=genetic)

    def scored(index: int, failures: Failures) -> Floats:
        contest, results = _Contest(studies, index, noise), np.full(shape, np.nan)
        variants = contest.causal(causal)
        for row, risk in zip(results, drawn(risks, contest.seed).values(), strict=True):
            plain, planted = trait_of(risk, contest.seed), []
            for number, variant in enumerate(variants):
                calls = contest.study.genotypes[:, variant]
                minor = np.sqrt(effect) * (calls - calls.mean()) / calls.std()
                minor *= np.sign(0.5 - calls.mean()) or 1
                planted.append((trait_of(risk, contest.rng("traits", number), minor), variant))
            for cell, (name, correction) in zip(row, contenders.items(), strict=True):
                _parallel.checkpoint()
                if name not in failures:
                    with failures.of(name):
                        run = partial(
                            contest.scanned, correction, risk=lattice.individual_risk(risk)
                        )
                        found = [run(y, variants=[x])["p_value"].item() for y, x in planted]
                        cell[:] = np.r_[contest.summary(run(plain, variants=contest.null)), found]
        return results

    def tables(done: list[Floats], failures: Failures) -> Tables:
        results = np.array(done or [np.full(shape, np.nan)])
        results[:, :, [name in failures for name in contenders]] = np.nan
        plain, smallest, found = np.split(results, np.cumsum([len(_MEASURES), kept]), axis=-1)
        measures = dict(zip(_MEASURES, np.moveaxis(plain, -1, 0), strict=True))
        if "true_risk" in contenders:
            best = measures["tenth largest"][..., [list(contenders).index("true_risk")]]
            measures["excess"] = measures["tenth largest"] - best
        if causal:
            threshold = np.quantile(smallest, LEVEL / _KEPT, axis=(0, 3), keepdims=True)
            hits = (found <= threshold) + 0 * threshold
            for kind, some in zip(_CAUSAL, np.split(hits, len(_CAUSAL), axis=-1), strict=True):
                measures[f"power, {kind}"] = some.mean(axis=-1)
        values = np.stack(list(measures.values()), axis=-1)
        keys = keyed(risk=names, correction=list(contenders), measure=list(measures))
        estimate = with_limits("value", values.mean(axis=0), mean_margin(values))
        return {"scores": keys.assign(**estimate, replicates=len(done)), "errors": failures.table()}

    def steps() -> Iterator[Progress]:
        done: list[Floats] = []
        failures = Failures()
        for count in range(studies.count + 1):
            done = [*done, scored(count - 1, failures)] if count else done
            so_far = partial(tables, done, Failures(failures))
            yield Progress.counted(count, studies.count, "studies", so_far)

    return Experiment(steps)
