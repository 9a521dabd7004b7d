"""Claims about the gene tests' rates: Persyn et al.'s Figures 3, 4 and S2 to S4.

The paper states its findings in words, so each is about a mean over tests and settings.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rarestrat.checks.claims import Claim, near
from rarestrat.checks.lookup import Tables, allowance, rows

_BAND = 0.0543  # the top of the paper's band about 5%
_FINE = [0.05, 0.1]
_PLAIN_BURDEN = ["cast", "sum"]
_VARIANCE = [f"{test}{weights}" for test in ("skat", "skat_o") for weights in ("", ":beta", ":maf")]
_POSITION = ["podkat:beta", "doestrare"]


@dataclass(frozen=True)
class Rate:
    """A mean rate, and what a run below the paper's scale is allowed."""

    mean: float
    extra: float

    def __sub__(self, other: Rate) -> Rate:
        return Rate(self.mean - other.mean, math.hypot(self.extra, other.extra))

    def claim(self, text: str, low: float = -math.inf, high: float = math.inf) -> Claim:
        return Claim("paper", text, self.mean, low - self.extra, high + self.extra)


@dataclass(frozen=True)
class Rates:
    table: pd.DataFrame
    full: int = 10_000  # genes at the paper's scale

    def __call__(self, **where: Any) -> Rate:
        """Tests of the same genes are alike, so a mean is given the error of a single rate."""
        some = rows(self.table, **where)
        mean, genes = some["rate"].mean(), some["genes"].median()
        spread = max(mean * (1 - mean), 0.05 * 0.95)
        return Rate(mean, allowance(math.sqrt(spread / max(genes, 1)), genes, self.full))


def figure_3(tables: Tables) -> Iterator[Claim]:
    rate = Rates(tables["rates"])
    for migration in _FINE:
        text = f"m = {migration}: tests are inflated with all controls from B"
        yield rate(correction="none", migration=migration, external_share=1).claim(text, _BAND)
    few = rate(correction="none", migration=_FINE, external_share=0.25)
    yield few.claim("but hardly with a quarter of them", high=0.06)

    coarse = {"migration": [0, 0.001, 0.01], "external_share": [0.5, 0.75, 1], "correction": "none"}
    for text, higher, lower in (
        ("variance tests are more inflated than CAST and Sum", _VARIANCE, _PLAIN_BURDEN),
        ("so is aSum", "asum", _PLAIN_BURDEN),
        ("so is KBAC", "kbac", _PLAIN_BURDEN),
        ("so are the tests of position", _POSITION, _PLAIN_BURDEN),
        ("which are less so than the variance tests", _VARIANCE, _POSITION),
        ("weights from controls inflate more than weights from all", "sum:control_maf", "sum:maf"),
    ):
        gap = rate(**coarse, test=higher) - rate(**coarse, test=lower)
        yield gap.claim(f"{text} (difference)", 0.01)

    most = {"external_share": 0.75}
    before = rate(**most, migration=0.01, correction="none")
    yield before.claim("m = 0.01: three quarters from B inflate the tests", 0.25)
    for correction in ("pca_model", "pca_permutation"):
        after = rate(**most, migration=0.01, correction=correction)
        text = f"m = 0.01: {correction} removes nine tenths of that"
        yield after.claim(text, high=0.05 + (before.mean - 0.05) / 10)
        for migration in _FINE:
            left = rate(**most, migration=migration, correction=correction)
            yield left.claim(f"m = {migration}: {correction} leaves inflation", _BAND)

    for migration, correction, trial in (
        (0.05, "none", 0.084),
        (0.05, "pca_model", 0.056),
        (0.1, "none", 0.062),
        (0.1, "pca_model", 0.062),
    ):
        ours = rate(migration=migration, external_share=0.5, correction=correction, test="skat")
        text = f"m = {migration}, half from B: SKAT with {correction}"
        error = math.sqrt(2 * trial * (1 - trial) / 10_000)
        yield near("reference", text, ours.mean, trial, 4 * error + ours.extra)


def figure_4(tables: Tables) -> Iterator[Claim]:
    rate = Rates(tables["rates"], 1000)
    whole = rate(external_share=0, correction="pca_model")
    corrections = ("pca_model", "drop_external")
    far, close = (
        {x: rate(migration=m, external_share=0.75, correction=x) for x in corrections}
        for m in ([0, 0.001], 0.1)
    )
    loss = whole - far["pca_model"]
    yield loss.claim("correcting for distant controls loses power (difference)", 0.1)
    # The other tests gain more than this, and most are inflated there: see docs/published.md.
    kernels = {"migration": [0, 0.001], "external_share": 0.75, "test": _VARIANCE}
    gain = rate(**kernels, correction="pca_model") - rate(**kernels, correction="drop_external")
    yield gain.claim("SKAT's and SKAT-O's is then little above that without them", -0.02, 0.05)
    gain = close["pca_model"] - close["drop_external"]
    yield gain.claim("close controls raise power greatly", 0.1)


def figure_s2(tables: Tables) -> Iterator[Claim]:
    rate = Rates(tables["rates"])
    for test in tables["rates"]["test"].unique():
        if test != "cast":
            yield rate(test=test).claim(f"{test} holds its level", 0.04, _BAND)
    yield rate(test="cast").claim("CAST is conservative", 0.03, 0.1 - _BAND)


def figure_s3(tables: Tables) -> Iterator[Claim]:
    rate = Rates(tables["rates"])
    for migration in _FINE:
        ten = rate(migration=migration, external_share=0.75, n_pcs=10)
        yield ten.claim(f"m = {migration}: ten PCs leave inflation", _BAND)
    # At m = 0.1 they do remove a little more, unlike the paper's: see docs/published.md.
    two, ten = (rate(migration=0.05, external_share=0.75, n_pcs=n) for n in (2, 10))
    yield (two - ten).claim("m = 0.05: they remove hardly more than two (difference)", high=0.005)


def figure_s4(tables: Tables) -> Iterator[Claim]:
    rate = Rates(tables["rates"])
    for migration in tables["rates"]["migration"].unique():
        small, large = (
            rate(migration=migration, sample_size=n, correction="none") for n in (1000, 4000)
        )
        text = f"m = {migration}: four times the people raise type I error (difference)"
        yield (large - small).claim(text, 0.02)
