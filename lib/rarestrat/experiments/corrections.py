"""Whole studies, each with one trait, scanned under each correction and then averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from rarestrat import _seeds, _validate
from rarestrat._intervals import mean_margin, ratio, with_limits
from rarestrat.association import scan
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.experiments.risks import Risks, drawn, keyed, named_risks
from rarestrat.frequency import CLASSES, frequency_class
from rarestrat.simulate.lattice import Lattice
from rarestrat.simulate.risk import risk_table
from rarestrat.simulate.traits import quantitative_trait

Floats = NDArray[np.float64]

STANDARD = ("none", "genomic_control", "pca", "rare_pca", "mixed_model")
METHODS = (*STANDARD, "mixed_model_null", "spatial")
_CHEAP = ("none", "genomic_control")
_KEPT_BYTES = 200 * 2**20
_PREVIEW_GENEALOGIES = 40


class _Method(NamedTuple):
    correction: str
    n_pcs: int = 0


@dataclass
class _Study:
    genotypes: Any
    scanner: scan.Scanner
    tests: int
    coordinates: NDArray[Any]
    _summaries: dict[Any, Floats] = field(default_factory=dict)

    def knows(self, traits: list[Floats], method: _Method, effect: float) -> bool:
        return all((method, effect, trait.tobytes()) in self._summaries for trait in traits)

    def summarised(self, traits: list[Floats], methods: list[_Method], effect: float) -> Floats:
        """Traits x methods x the numbers of `_summary`."""
        for method in sorted(methods, key=lambda each: -each.n_pcs):  # one decomposition serves all
            for trait in traits:
                if not self.knows([trait], method, effect):
                    summary = _summary(self, trait, method, effect)
                    self._summaries[method, effect, trait.tobytes()] = summary
        return np.array(
            [[self._summaries[x, effect, y.tobytes()] for x in methods] for y in traits]
        )


class Studies:
    """`count` independent samples of genotypes, each of `genealogies` x `loci` variants.

    The first 200 MB stay in memory with their decompositions, so a new risk or another
    correction needs no new simulation. `standardise` is as for `kinship`. So many `scattered`
    genealogies are added with their people shuffled, as causal variants that have no geography.
    """

    def __init__(
        self,
        lattice: Lattice,
        count: int,
        seed: _seeds.Seed = None,
        *,
        genealogies: int = 1000,
        loci: int = 10,
        standardise: str = "individuals",
        scattered: int = 0,
    ) -> None:
        self.lattice, self.seed = lattice, _seeds.fixed(seed)
        self.count = _validate.whole_number("the number of studies", count, 1, 100_000)
        self.genealogies = _validate.whole_number("genealogies", genealogies, 1)
        self.loci = _validate.whole_number("loci", loci, 1)
        self._standardise = standardise
        self._scattered = _validate.whole_number("scattered", scattered, 0, self.genealogies)
        self._kept: dict[int, _Study] = {}

    def seed_of(self, index: int) -> int:
        return _seeds.fixed(_seeds.stream(self.seed, "study", index))

    def at_hand(self) -> _Study:
        """The first study, or just its first genealogies if it has not been simulated yet."""
        return self._kept.get(0) or self._simulated(0, min(self.genealogies, _PREVIEW_GENEALOGIES))

    def study(self, index: int) -> _Study:
        study = self._kept.get(index) or self._simulated(index, self.genealogies)
        n = self.lattice.n_individuals
        if index * n * (self.genealogies * self.loci + 16 * n) <= _KEPT_BYTES:
            self._kept[index] = study
        return study

    def _simulated(self, index: int, genealogies: int) -> _Study:
        seed = self.seed_of(index)
        genotypes = self.lattice.genealogies(genealogies, seed).genotypes(self.loci, seed)
        tests = genotypes.shape[1]
        if self._scattered:
            extra = genotypes[:, : self._scattered * self.loci]
            extra = _seeds.stream(seed, "scattered").permuted(extra, axis=0)
            genotypes = np.vstack([genotypes.T, extra.T]).T
        scanner = scan.Scanner(genotypes, standardise=self._standardise)
        return _Study(genotypes, scanner, tests, self.lattice.coordinates)


def compare_corrections(
    studies: Studies,
    risks: Risks,
    corrections: Sequence[str] = STANDARD,
    *,
    n_pcs: int | Sequence[int] = 10,
    effect: float = 0.04,
) -> Experiment:
    """Scan each study under each risk and correction. No correction is always included.

    Corrections are the paper's, "spatial", and "mixed_model_null" for the null fit. The two
    kinds of PCA are run for each of `n_pcs`. Tables, all averaged over the studies:

    - "qq": the `observed` -log10 P of the variant whose rank gives the `expected` one.
    - "information": the share of each frequency class's genotype variance that is left.
    - "power": the chance of finding a variant whose true effect has `effect` times the variance
      of the trait's noise, at the Bonferroni threshold of 5%. It is worked out from standard
      errors, which flatters "spatial"; `lattice_scores` plants the effects.
    - "risk": the maps; for a risk that is a function of a seed, the first study's.
    """
    lattice, tests = studies.lattice, studies.genealogies * studies.loci
    methods, names = _methods(corrections, n_pcs), list(named_risks(risks))
    effect = _validate.number("effect", effect, 0, 10)
    first = drawn(risks, studies.seed_of(0))
    maps = risk_table({name: lattice.cell_means(risk) for name, risk in first.items()})

    def traits_of(index: int) -> list[Floats]:
        seed = studies.seed_of(index)
        return [quantitative_trait(lattice, risk, seed) for risk in drawn(risks, seed).values()]

    def tables(summaries: list[Floats], some: list[_Method], count: int) -> Tables:
        return _tabulated(np.array(summaries), names, some, count) | {"risk": maps}

    def preview() -> Progress:
        """The corrections that cost little or are known already, on what genotypes there are."""
        study, traits = studies.at_hand(), traits_of(0)
        some = [x for x in methods if x.correction in _CHEAP or study.knows(traits, x, effect)]
        tabulate = partial(tables, [study.summarised(traits, some, effect)], some, study.tests)
        return Progress(f"a first look at {study.tests:,} variants", 0, tabulate)

    def steps() -> Iterator[Progress]:
        yield preview()
        done: list[Floats] = []
        for index in range(studies.count):
            done = [*done, studies.study(index).summarised(traits_of(index), methods, effect)]
            tabulate = partial(tables, done, methods, tests)
            yield Progress.counted(index + 1, studies.count, "studies", tabulate)

    return Experiment(steps)


def _methods(corrections: Sequence[str], n_pcs: int | Sequence[int]) -> list[_Method]:
    counts = sorted({_validate.whole_number("n_pcs", k, 1) for k in np.ravel(n_pcs)})
    methods = []
    for name in ["none", *([corrections] if isinstance(corrections, str) else corrections)]:
        with_pcs = _validate.choice("correction", name, METHODS).endswith("pca")
        methods += [_Method(name, k) for k in (counts if with_pcs else [0])]
    return list(dict.fromkeys(methods))


def _ranks(tests: int) -> NDArray[np.int64]:
    """About ten for each power of ten, from the largest P-value to the smallest."""
    ranks = np.round(tests * 10 ** -np.arange(0, np.log10(tests) + 0.1, 0.1)).astype(int)
    return np.unique(ranks)[::-1]


def _summary(study: _Study, trait: Floats, method: _Method, effect: float) -> Floats:
    """Information and power in each class, and then the QQ curve."""
    tests, run = study.tests, partial(study.scanner.scan, trait, variants=np.arange(study.tests))
    if method.correction == "mixed_model_null":
        table = run("mixed_model", variance_ratio="null")
    else:
        table = run(method.correction, n_pcs=method.n_pcs, coordinates=study.coordinates)
    maf, se, p_value = (table[column].to_numpy() for column in ("maf", "se", "p_value"))
    df = len(trait) - 2 - method.n_pcs
    threshold = -special.stdtrit(df, 0.025 / tests)
    signal = np.sqrt(effect / (maf * (1 - maf))) / se
    power = special.ndtr((signal - threshold) / np.sqrt(1 + threshold**2 / (2 * df)))
    # A variant that the PCs explain has no P-value: nothing is left of it, and it is never found.
    kept = np.nan_to_num([table["information"].to_numpy(), power])
    weights = np.array([maf * (1 - maf), np.ones(len(maf))])
    members = frequency_class(maf)[:, None] == np.array(CLASSES)
    means = ratio((kept * weights) @ members, weights @ members)
    ordered = np.sort(np.nan_to_num(p_value, nan=1))
    return np.concatenate([means.ravel(), -np.log10(ordered[_ranks(tests) - 1])])


def _tabulated(summaries: Floats, risks: list[str], methods: list[_Method], tests: int) -> Tables:
    information, power, qq = np.split(summaries, [len(CLASSES), 2 * len(CLASSES)], axis=-1)

    def table(name: str, values: Floats, **last: Any) -> pd.DataFrame:
        keys = keyed(risk=risks, correction=range(len(methods)), **last)
        corrections, counts = (np.array(x)[keys["correction"]] for x in zip(*methods, strict=True))
        keys.insert(2, "n_pcs", counts)
        estimate = with_limits(name, values.mean(axis=0), mean_margin(values))
        return keys.assign(correction=corrections, **estimate, studies=len(values))

    return {
        "qq": table("observed", qq, expected=np.log10(tests / _ranks(tests)).round(4)),
        "information": table("information", information, frequency_class=CLASSES),
        "power": table("power", power, frequency_class=CLASSES),
    }
