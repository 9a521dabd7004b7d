"""Claims about Persyn et al.'s populations: Figures 1, 2 and S1."""

import math
from collections.abc import Iterator

from rarestrat.checks.claims import Claim, all_near, near
from rarestrat.checks.lookup import Tables, allowance, rows, standard_error, value


def figure_1(tables: Tables) -> Iterator[Claim]:
    table = tables["variants"]
    for migration, measure, printed in (
        (0, "variants", 70.2),
        (0.1, "variants", 84.6),
        (0, "rare share", 0.535),
        (0.1, "rare share", 0.617),
        (0.01, "tested variants", 30.8),
        (0.1, "tested variants", 32.5),
    ):
        where = {"migration": migration, "population": "A", "measure": measure}
        extra = allowance(standard_error(table, **where), value(table, "genes", **where), 10_000)
        # The paper counts the tested variants in 2,000 people, and the survey has 1,000.
        tolerance = (0.1 if measure == "tested variants" else 0.05) * printed + extra
        text = f"m = {migration}: {measure} of a gene"
        yield near("paper", text, value(table, "value", **where), printed, tolerance)


def figure_2(tables: Tables) -> Iterator[Claim]:
    table = tables["fst"]
    error = (table["high"] - table["low"]) / 4
    extra = allowance(standard_error(table, migration=0.01), table["genes"].min(), 10_000)
    ours = value(table, "fst", migration=0.01)
    yield near("paper", "Fst at m = 0.01", ours, 0.001226, 0.1 * 0.001226 + extra)
    yield all_near(
        "reference",
        "Fst agrees with coalescence times",
        [f"m = {rate}" for rate in table["migration"]],
        table["fst"],
        table["expected"],
        0.1 * table["expected"] + 4 * error,
    )


def figure_s1(tables: Tables) -> Iterator[Claim]:
    table = tables["separation"]
    for migration, claim, low, high in (
        (0.01, "the populations are distinct", 0.95, math.inf),
        (0.025, "they overlap very little", 0.8, 0.95),
        (0.05, "they overlap moderately", 0.35, 0.8),
        (0.1, "they overlap almost wholly", -math.inf, 0.25),
    ):
        text = f"m = {migration}: {claim} (r² of PC1 with origin)"
        yield Claim("paper", text, value(table, "r2", migration=migration), low, high)
    middle = rows(table, migration=[0.025, 0.05, 0.1])
    yield all_near(
        "reference",
        "r² follows the law of a spiked Wishart matrix",
        [f"m = {rate}" for rate in middle["migration"]] or ["no such rate"],
        middle["r2"].tolist() or math.nan,
        ((middle["theory_low"] + middle["theory_high"]) / 2).tolist() or math.nan,
        (middle["theory_high"] - middle["theory_low"]).tolist() or math.nan,
    )
