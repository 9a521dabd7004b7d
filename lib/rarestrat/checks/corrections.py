"""Claims about Mathieson & McVean's Figures 3, S3 and S4.

A QQ curve is judged by the 10th largest -log10 P of 10,000, which is 3 for an honest test.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rarestrat.checks.claims import Claim, all_near, near
from rarestrat.checks.inflation import rare_excess, worst_frequency
from rarestrat.checks.lookup import Tables, reference, rows, standard_error, value
from rarestrat.frequency import CLASSES, LOW

_REFERENCE_STUDIES = 60
_STANDARD = {
    "genomic_control": ("genomic_control", 0),
    "pca_10": ("pca", 10),
    "rare_pca_10": ("rare_pca", 10),
    "mixed_model": ("mixed_model_null", 0),  # the reference used the null fit
}


def figure_3(tables: Tables) -> Iterator[Claim]:
    qq, burden = tables["qq"], tables["burden"]
    for risk in ("gaussian", "sharp"):
        yield Claim("paper", f"{risk} risk inflates P-values", _tenth(qq, risk), low=5)
        for correction, n_pcs in (*_STANDARD.values(), ("mixed_model", 0)):
            tenth = _tenth(qq, risk, correction, n_pcs)
            if risk == "gaussian":
                yield Claim("paper", f"gaussian risk: {correction} works", tenth, 2.5, 3.7)
            else:
                yield Claim("paper", f"sharp risk: {correction} fails", tenth, low=3.7)
        for name, method in {"none": ("none", 0), **_STANDARD}.items():
            yield _reference_tenth(qq, risk, name, *method)

        expected = reference("lattice")["burden"]
        places = [(size, level) for size in (1, 3, 10) for level in (1, 2)]
        wanted = np.array([expected[risk][str(size)][level - 1] for size, level in places])
        yield all_near(
            "reference",
            f"{risk} risk: burden tests",
            [f"{size} variants, 1e-{level}" for size, level in places],
            [value(burden, "observed", risk=risk, variants=k, expected=x) for k, x in places],
            wanted,
            expected["tolerance"] * wanted,
        )
    smooth, sharp = (
        np.array([value(burden, "observed", risk=risk, variants=k, expected=4) for k in (1, 3, 10)])
        for risk in ("gaussian", "sharp")
    )
    text = "gaussian risk: the number of variants hardly matters (highest over lowest at 1e-4)"
    yield Claim("paper", text, smooth.max() / smooth.min(), high=1.2)
    text = "sharp risk: more variants reduce the inflation (smallest step at 1e-4)"
    yield Claim("paper", text, -np.diff(sharp).max(), low=0.5)
    yield Claim("paper", "sharp risk: ten variants are still inflated (at 1e-4)", sharp[-1], low=6)


def figure_s3(tables: Tables) -> Iterator[Claim]:
    qq = tables["qq"]
    yield Claim("paper", "sharp risk inflates P-values", _tenth(qq, "sharp"), low=5)
    yield Claim("paper", "10 PCs do not remove that", _tenth(qq, "sharp", "pca", 10), low=3.7)
    yield Claim("paper", "100 PCs do", _tenth(qq, "sharp", "pca", 100), 2.6, 3.4)
    for n_pcs in (10, 20, 50, 100):
        yield _reference_tenth(qq, "sharp", f"pca_{n_pcs}", "pca", n_pcs)
    for name in CLASSES:
        few, many = (
            value(tables["power"], "power", frequency_class=name, n_pcs=k) for k in (10, 100)
        )
        text = f"100 PCs cost power for {name} variants (share of that with 10)"
        yield Claim("paper", text, many / few, high=0.6)


def figure_s4(tables: Tables) -> Iterator[Claim]:
    qq, curves, few, many = tables["qq"], tables["inflation"], "5 causal loci", "100 causal loci"
    end = value(qq, "observed", risk=few, frequency_class="rare", expected=6)
    yield Claim("paper", "a few causal loci inflate unlinked rare variants (at 1e-6)", end, low=7)
    text = "with few causal loci, the worst frequency is below that of common variants"
    yield Claim("paper", text, worst_frequency(curves, few), high=LOW)
    text = "with many, the worst frequency is that of common variants"
    yield Claim("paper", text, worst_frequency(curves, many), low=LOW)
    text = "with many, common variants are more inflated than rare ones (gap at 1e-6)"
    yield Claim("paper", text, -rare_excess(qq, many), low=2)
    scans = tables["corrected"]
    yield Claim("paper", "many causal loci inflate a scan", _tenth(scans, many), low=8)
    corrected = _tenth(scans, many, "mixed_model_null")
    yield Claim("paper", "the mixed model corrects that", corrected, 2.5, 3.7)


def _tenth(qq: pd.DataFrame, risk: str, correction: str = "none", n_pcs: int = 0) -> float:
    return value(qq, "observed", risk=risk, correction=correction, n_pcs=n_pcs, expected=3)


def _reference_tenth(qq: pd.DataFrame, risk: str, name: str, correction: str, n_pcs: int) -> Claim:
    mean, error = reference("lattice")["corrections"][risk][name]
    row = rows(qq, risk=risk, correction=correction, n_pcs=n_pcs, expected=3)
    # A few studies measure their own scatter poorly, so the reference's sets a floor.
    ours = np.fmax(standard_error(row), error * np.sqrt(_REFERENCE_STUDIES / value(row, "studies")))
    tolerance = 4 * np.hypot(error, ours)
    return near("reference", f"{risk} risk: {name}", value(row, "observed"), mean, tolerance)
