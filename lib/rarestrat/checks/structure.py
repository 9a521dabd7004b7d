"""Claims about Mathieson & McVean's Figures 2, 4 and S5."""

from collections.abc import Iterator

import numpy as np

from rarestrat.checks.claims import Claim, all_near, near
from rarestrat.checks.lookup import Tables, reference, rows, value
from rarestrat.frequency import CLASSES


def figure_2(tables: Tables) -> Iterator[Claim]:
    def beyond(risk: str, name: str, correlation: float) -> float:
        where = {"risk": risk, "frequency_class": name, "correlation": correlation}
        return 100 * value(tables["tail"], "share", **where)

    for risk, name, correlation, claim, low, high in (
        ("gaussian", "common", 0.5, "can follow the risk", 5, np.inf),
        ("gaussian", "rare", 0.5, "cannot", -np.inf, 0.01),
        ("sharp", "rare", 0.1, "mostly miss the patch", 1, 10),
        ("sharp", "rare", 0.6, "have a long tail", 0.05, np.inf),
        ("sharp", "common", 0.6, "have none", -np.inf, 0.001),
    ):
        text = f"{risk} risk: {name} variants {claim} (% with a correlation past {correlation})"
        yield Claim("paper", text, beyond(risk, name, correlation), low, high)


def figure_4(tables: Tables) -> Iterator[Claim]:
    expected, fst = reference("lattice")["allele_sharing"], tables["fst"]

    def log_sharing(migration: float, name: str, distance: float) -> float:
        where = {"migration": migration, "frequency_class": name, "distance": distance}
        return float(np.log10(max(value(tables["sharing"], "sharing", **where), 1e-9)))

    text = "at M = 10, Fst is negligible"
    yield Claim("paper", text, value(fst, "fst", migration=10), 0, 0.01)
    text = "yet rare variants cluster (log10 sharing within a deme)"
    yield Claim("paper", text, log_sharing(10, "rare", 0), low=0.7)
    yield Claim("paper", "and common ones hardly do", log_sharing(10, "common", 0), high=0.15)
    for migration in (0.01, 10):
        yield _reference_fst(value(fst, "fst", migration=migration), migration)
        for name in CLASSES:
            yield all_near(
                "reference",
                f"M = {migration}: log10 sharing of {name} variants",
                [f"distance {distance}" for distance in expected["distance"]],
                [log_sharing(migration, name, distance) for distance in expected["distance"]],
                expected[str(migration)][name],
                expected["tolerance"],
            )
        near_by = rows(tables["morans_i"], migration=migration, distance=1)
        text = f"M = {migration}: Moran's I sees that neighbours are alike (lowest limit)"
        yield Claim("paper", text, near_by["low"].min(), low=0.01)


def figure_s5(tables: Tables) -> Iterator[Claim]:
    fst = tables["fst"]
    yield _reference_fst(value(fst, "fst", partition="strips 2"), 0.01)
    for series, text in (
        ("squares", "more subpopulations give a higher Fst"),
        ("split", "two more equal subpopulations give a higher Fst"),
    ):
        values = fst.loc[fst["partition"].str.startswith(series), "fst"].to_numpy()
        rise = values[-1] / values[0] if len(values) else np.nan
        yield Claim("paper", f"{text} (last over first)", rise, low=3)


def _reference_fst(ours: float, migration: float) -> Claim:
    expected = reference("lattice")["fst_between_halves"]
    wanted = expected[str(migration)]
    text = f"M = {migration}: Fst between the halves"
    return near("reference", text, ours, wanted, expected["relative_tolerance"] * wanted)
