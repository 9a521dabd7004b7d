"""Which tests to run on a gene, and how each gets its P-value."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat.association.genes import burden, exact
from rarestrat.association.genes.carriers import Carriers, Untestable
from rarestrat.association.genes.doestrare import DoEstRare
from rarestrat.association.genes.kbac import Kbac
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.permutation import (
    MAX_PERMUTATIONS,
    Adaptive,
    Estimate,
    Rule,
    permuted,
    split,
)
from rarestrat.association.genes.samplers import Chain, Projected, Sampler, is_confounded
from rarestrat.association.genes.scores import WEIGHTINGS, Scores, Statistic
from rarestrat.association.genes.shuffles import GivenShuffles, Refit, Shuffle, checked_donors
from rarestrat.association.genes.skat import Podkat, Skat
from rarestrat.association.genes.skat_o import SkatO
from rarestrat.association.genes.urn import RescaledUrn, Urn

METHODS = ("auto", "asymptotic", "permutation", "paper")
SCHEMES = ("urn", "refit", "shuffle")
PAPER_TESTS = (
    "cast",
    *(f"sum{weights}" for weights in ("", ":beta", ":maf", ":control_maf")),
    "asum",
    "kbac",
    *(f"{test}{weights}" for test in ("skat", "skat_o") for weights in ("", ":beta", ":maf")),
    "podkat:beta",
    "doestrare",
)
PAPER_RULE = Adaptive()
_AUTO_RULE = Rule(hits=256, most=64_000)
_SPLIT_BELOW = 1e-3
Permutations = int | Adaptive | NDArray[Any] | None
_FIXED = ("flat", "beta", "maf", "custom")


class _Kind(NamedTuple):
    statistic: Callable[[Scores, str], Statistic]
    weightings: Sequence[str] = ("flat",)


_KINDS = {
    "cast": _Kind(burden.cast),
    "sum": _Kind(burden.weighted_sum, WEIGHTINGS),
    "asum": _Kind(burden.adaptive_sum),
    "kbac": _Kind(Kbac),
    "skat": _Kind(Skat, _FIXED),
    "skat_o": _Kind(SkatO, _FIXED),
    "podkat": _Kind(Podkat, _FIXED),
    "doestrare": _Kind(DoEstRare),
}
_KERNELS = ("skat", "skat_o", "podkat")


class GeneResult(NamedTuple):
    """One test of one gene.

    `method` is how the P-value was obtained: "exact", "permutation", "splitting" or "asymptotic".
    With `is_bound`, the P-value is only known to be about this small or smaller. A gene that
    cannot be tested has NaN and a `reason`.
    """

    test: str
    statistic: float = np.nan
    p_value: float = np.nan
    method: str = ""
    draws: int = 0
    is_bound: bool = False
    n_variants: int = 0
    n_carriers: int = 0
    reason: str = ""


@dataclass(frozen=True)
class Test:
    kind: str
    weighting: str

    @classmethod
    def named(cls, name: str) -> Test:
        """From a name such as "skat_o:beta"."""
        kind, colon, weighting = str(name).partition(":")
        kind = _validate.choice("test", kind, _KINDS)
        valid = _KINDS[kind].weightings
        return cls(
            kind, _validate.choice(f"weights for {kind}", weighting if colon else "flat", valid)
        )

    def __str__(self) -> str:
        return self.kind if self.weighting == "flat" else f"{self.kind}:{self.weighting}"

    @property
    def adapts(self) -> bool:
        """Whether its weights depend on the trait."""
        return self.kind in ("asum", "kbac", "doestrare") or self.weighting == "control_maf"

    @property
    def uses_positions(self) -> bool:
        return self.kind in ("podkat", "doestrare")


class Analysis:
    """The tests of a study, checked once against its trait. Call it with a gene.

    With `alpha`, results only say on which side of it each P-value falls, which is quicker.
    """

    def __init__(
        self,
        null: NullModel,
        tests: Sequence[str],
        method: str,
        scheme: str,
        permutations: Permutations,
        seed: _seeds.Seed,
        alpha: float | None = None,
    ) -> None:
        self.null, self.tests = null, list(dict.fromkeys(map(Test.named, tests)))
        self._method = _validate.choice("method", method, METHODS)
        self._scheme = _validate.choice("scheme", scheme, SCHEMES)
        if not self.tests:
            raise ValueError("tests is empty; name at least one")
        for test in self.tests:
            if not null.binary and test.kind not in _KERNELS:
                raise ValueError(
                    f"{test} needs cases and controls, coded 0 and 1; a quantitative trait can "
                    f"be tested with {', '.join(_KERNELS)}"
                )
            if method == "asymptotic" and test.adapts:
                raise ValueError(
                    f"{test} has no asymptotic P-value, because its weights depend on the trait; "
                    "use method 'auto', 'permutation' or 'paper'"
                )
        if permutations is not None and method in ("auto", "asymptotic"):
            raise ValueError(f"method {method!r} takes no permutations; use method='permutation'")
        if method == "auto" and not null.binary and null.looks_normal:
            self._method = "asymptotic"
        self._asymptotic = {
            test
            for test in self.tests
            if self._method == "asymptotic" or (method == "paper" and test.kind in _KERNELS)
        }
        self._rule, self._alpha, self._donors = _AUTO_RULE, alpha, None
        if np.ndim(permutations) > 0:  # type: ignore[arg-type]
            self._donors = checked_donors(permutations, null)
            self._rule = Rule(PAPER_RULE.rule.hits, self._donors.shape[1])
        elif not isinstance(permutations, Adaptive | None):
            count = _validate.whole_number("permutations", permutations, 1, MAX_PERMUTATIONS)
            self._rule = Rule(count + 1, count)
        elif method != "auto" and len(self._asymptotic) < len(self.tests):
            self._rule = (permutations or PAPER_RULE).rule
        if alpha is not None:
            hits, most = self._rule
            self._rule = Rule(hits, min(most, math.ceil(hits / alpha)))
        # A default P-value should not change from one call to the next.
        self._seed = 0 if seed is None and method == "auto" else _seeds.fixed(seed)

    def refused(self, reason: str) -> list[GeneResult]:
        return [GeneResult(str(test), reason=reason) for test in self.tests]

    def __call__(self, gene: Carriers, index: int = 0) -> list[GeneResult | ValueError]:
        """A result for each test, or the error in the input that it needs."""
        if not self.null.identifiable:
            return list(
                self.refused("not identifiable: the covariates separate cases from controls")
            )
        key = 0
        if len(self._asymptotic) < len(self.tests):
            gene, key = gene.in_canonical_order(self.null)
        scores, sizes = Scores(gene, self.null), (len(gene.counts), gene.n_carriers)
        results: dict[Test, GeneResult | ValueError] = {}
        resampled: dict[Test, Statistic] = {}

        def result(test: Test, statistic: Statistic, estimate: Estimate) -> GeneResult:
            reported = np.nan if self._alpha else statistic.reported()
            return GeneResult(str(test), reported, *estimate, *sizes)

        for test in self.tests:
            try:
                statistic = _KINDS[test.kind].statistic(scores, test.weighting)
                if test in self._asymptotic:
                    p = statistic.against(self._alpha) if self._alpha else statistic.asymptotic()
                    results[test] = result(test, statistic, Estimate(p, "asymptotic"))
                    continue
                if self.null.adjusted and not scores.covariance.any():
                    raise Untestable("the covariates explain every variant")
                resampled[test] = statistic
            except Untestable as reason:
                results[test] = GeneResult(
                    str(test), np.nan, np.nan, "", 0, False, *sizes, str(reason)
                )
            except ValueError as error:
                results[test] = error
        place = (key,) if self._method == "auto" else (key, index)
        for test, estimate in self._resample(resampled, scores, place).items():
            results[test] = result(test, resampled[test], estimate)
        return [results[test] for test in self.tests]

    def _resample(
        self, statistics: dict[Test, Statistic], scores: Scores, place: tuple[int, ...]
    ) -> dict[Test, Estimate]:
        projects = self._method == "auto" and self.null.adjusted and is_confounded(scores)
        by_scheme: dict[tuple[str, bool], dict[Test, Statistic]] = {}
        for test, statistic in statistics.items():
            # A statistic without residuals is corrected by the urn or not at all.
            free = self.null.adjusted and statistic.uses_residuals
            scheme = (self._scheme if free else "urn") if self.null.binary else "shuffle"
            by_scheme.setdefault((scheme, projects and free), {})[test] = statistic
        found: dict[Test, Estimate] = {}
        for (scheme, projected), some in by_scheme.items():
            sampler = self._sampler(scheme, scores)
            if projected and isinstance(sampler, Chain):
                sampler = Projected(sampler, scores)
            if self._method == "auto" and isinstance(sampler, Urn):
                found |= _exact(some, sampler)
            if not (left := {test: each for test, each in some.items() if test not in found}):
                continue
            rng = _seeds.stream(self._seed, "permutations", *place)
            estimates = permuted(list(left.values()), sampler, self._rule, rng)
            for (test, statistic), estimate in zip(left.items(), estimates, strict=True):
                deeper = self._method == "auto" and estimate.p_value < _SPLIT_BELOW
                if deeper and isinstance(sampler, Chain):
                    estimate = split(
                        statistic, sampler, _seeds.stream(self._seed, "splitting", *place)
                    )
                    estimate = estimate._replace(p_value=min(estimate.p_value, _SPLIT_BELOW))
                found[test] = estimate
        return found

    def _sampler(self, scheme: str, scores: Scores) -> Sampler:
        if self._donors is not None:
            return GivenShuffles(scores, self._donors)
        if scheme == "urn":
            as_published = self.null.adjusted and self._method != "auto"
            return RescaledUrn(scores) if as_published else Urn(scores)
        return Refit(scores, self._seed) if scheme == "refit" else Shuffle(scores)


def _exact(statistics: dict[Test, Statistic], urn: Urn) -> dict[Test, Estimate]:
    found = {test: p for test, each in statistics.items() if (p := exact.convolved(each, urn))}
    for positions in (False, True):
        tests = [x for x in statistics if x not in found and x.uses_positions == positions]
        if tests and (each := exact.enumerated([statistics[x] for x in tests], urn, positions)):
            found |= dict(zip(tests, each, strict=True))
    return found
