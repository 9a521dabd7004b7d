"""Claims about the corrections that go beyond the papers. A "target" is one that we set."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rarestrat._intervals import ratio
from rarestrat.checks.claims import Claim, near
from rarestrat.checks.lookup import Tables, allowance, rows, standard_error, value
from rarestrat.checks.rates import Rates
from rarestrat.experiments.exome_wide import EXOME_WIDE

# All-variant PCs miss their target here, so it is not claimed: see docs/corrections.md.
_SHORT_OF_TARGET = ((0.05, "skat"), (0.1, "skat"), (0.1, "skat_o"))


def _score(
    table: pd.DataFrame,
    full: int,
    text: str,
    low: float = -math.inf,
    high: float = math.inf,
    source: str = "target",
    **where: Any,
) -> Claim:
    extra = allowance(standard_error(table, **where), value(table, "replicates", **where), full)
    return Claim(source, text, value(table, "value", **where), low - extra, high + extra)


def figure_b1(tables: Tables) -> Iterator[Claim]:
    spatial = rows(tables["maps"], correction="spatial")
    for risk in spatial["risk"].unique():
        text = f"{risk}: spatial is as good as the true risk"
        yield _score(spatial, 60, text, -0.2, 0.2, risk=risk, measure="excess")
    text = "sharp: spatial keeps the rare variants' information"
    yield _score(spatial, 60, text, 0.8, risk="sharp", measure="information")
    many = rows(tables["price"], risk="sharp", correction="pca_100")
    yield _score(many, 60, "100 PCs do not", 0.34, 0.44, "reference", measure="information")


def figure_b2(tables: Tables) -> Iterator[Claim]:
    rate = Rates(tables["rates"])
    for migration in tables["rates"]["migration"].unique():
        for test in ("sum", "skat", "skat_o"):
            if (migration, test) in _SHORT_OF_TARGET:
                continue
            place = {"migration": migration, "test": test}
            gaps = [
                rate(**place, external_share=share, correction="all_variant_pca")
                - rate(**place, external_share=share, correction="true_origin")
                for share in tables["rates"]["external_share"].unique()
            ]
            worst = max(gaps, key=lambda gap: abs(gap.mean) - gap.extra)
            text = f"m = {migration}, {test}: all-variant PCs less true origin, at the worst share"
            yield near("target", text, worst.mean, 0, 0.007 + worst.extra)
    finest = {"migration": 0.1, "external_share": 0.75, "test": ["skat", "skat_o"]}
    gain = rate(**finest, correction="pca_model") - rate(**finest, correction="all_variant_pca")
    text = "m = 0.1: SKAT and SKAT-O, common PCs less all-variant PCs"
    yield Claim("target", text, gain.mean, 0.02 - gain.extra)
    for variants, low, high in (("common", 0, 0.3), ("all", 0.7, 0.9)):
        r2 = value(tables["separation"], "r2", variants=variants, migration=0.1)
        yield Claim("reference", f"m = 0.1: r² of PC1, from {variants} variants", r2, low, high)


def figure_b3(tables: Tables) -> Iterator[Claim]:
    false = {"measure": "false positives"}
    sharp = rows(tables["scores"], risk="sharp", **false)
    yield Claim("target", "every correction ran", len(tables["errors"]), high=0)
    for name in ("none", "genomic_control", "pca", "rare_pca"):
        yield _score(sharp, 60, f"sharp risk: {name} fails", 2, source="paper", correction=name)
    for name in ("spatial", "true_risk"):
        yield _score(sharp, 60, f"sharp risk: {name} holds its level", 0.6, 1.4, correction=name)
    binary = rows(tables["binary"], **false)
    text = "the logistic test holds its level"
    yield _score(binary, 60, text, high=1.2, risk="no errors", correction="none")
    text = "but not beside a careless centre"
    yield _score(binary, 60, text, 2, source="paper", risk="one centre", correction="none")
    borrowed = rows(tables["populations"], **false)
    best, worst = (value(borrowed, "value", correction=x) for x in ("true_origin", "none"))
    text = "all-variant PCs of a small panel remove four fifths of the bias of borrowed controls"
    yield _score(borrowed, 5000, text, 0.8, best + (worst - best) / 5, correction="all_variant_pca")


def figure_b4(tables: Tables) -> Iterator[Claim]:
    tail = tables["tail"]
    for test in ("sum", "skat", "skat_o"):
        plain = rows(tail, test=test, external_share=0)
        text = f"{test}, no stratification: rate at 5%"
        error = standard_error(plain, alpha=0.05)
        yield near("target", text, value(plain, "rate", alpha=0.05), 0.05, 0.002 + 4 * error)
        strict = rows(tail, test=test, alpha=EXOME_WIDE)
        for text, share, correction in (
            ("no stratification", 0, "none"),
            ("all-variant PCs", 0.5, "all_variant_pca"),
        ):
            low = value(strict, "low", external_share=share, correction=correction)
            text = f"{test}, {text}: lower limit at 2.5e-6, as a multiple of it"
            yield Claim("target", text, low / EXOME_WIDE, high=2)
    both = [rows(tail, test="skat", external_share=x, correction="none") for x in (0.5, 0)]
    rates = np.array([[value(x, "rate", alpha=a) for a in (1e-4, 0.05)] for x in both])
    far, usual = ratio(*rates)
    errors = ratio(np.array([standard_error(x, alpha=1e-4) for x in both]), rates[:, 0])
    extra = allowance(math.hypot(*errors), tail["tests"].max(), 20_000_000)
    text = "SKAT, stratified over unstratified: the ratio at 1e-4 over that at 5%"
    yield Claim("target", text, far / usual, low=2 * math.exp(-extra))


def figure_b5(tables: Tables) -> Iterator[Claim]:
    for measure, some in tables["checks"].groupby("measure"):
        inside = some["simulated"].between(some["planner_low"] - 1e-6, some["planner_high"] + 1e-6)
        text = f"{measure}: the share of other simulations within the planner's 95% limits"
        yield Claim("target", text, inside.mean(), 0.85)
    false = rows(tables["plan"], measure="false positives")
    text = "uncorrected borrowing gives too many false positives"
    yield Claim("paper", text, value(false, "low", correction="none"), 0.05)
