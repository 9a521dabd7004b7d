"""What the tables of an audit come to, in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rarestrat.experiments.experiment import Tables

LEAST_MEGABASES, LEAST_MARKERS, LEAST_RARE, LEAST_PEOPLE = 50, 500, 200, 100
_MARGINS = 1.5  # of a 95% interval: about three standard errors, as several things are tried
_LEAST_INFLATION, _MOST_DOUBT = 1.25, 2
_UNEVEN_MISSINGNESS = 0.02
_REMEDIES = {  # the simplest first
    "pca": "PCs from common variants",
    "pca_model": "PCs from common variants",
    "all_variant_pca": "PCs from all variants",
    "mixed_model": "a mixed model",
    "spatial": "the spatial correction",
}

Line = tuple[str, str]  # "verdict", "evidence" or "next step", and its text


def verdict(tables: Tables) -> pd.DataFrame:
    if shortfall := list(_shortfall(tables)):
        lines = [
            ("verdict", "These data are too few to tell."),
            *(("evidence", text) for text in shortfall),
            (
                "next step",
                "Audit more of the cohort: all its people, unfiltered for frequency, and the "
                "whole genome or exome. Until then, read the tables below as a description "
                "only.",
            ),
        ]
    else:
        signs = list(_signs_of_structure(tables))
        follow_up = [*_trait(tables), *_mock_study(tables)]
        stratified = any(found for found, _ in signs)
        text = "No stratification of the rare variants was found."
        lines = [("verdict", "The rare variants are stratified." if stratified else text)]
        lines += [("evidence", text) for _, text in signs]
        lines += [*follow_up, *_reach_of_pcs(tables)]
        if not follow_up:
            text = (
                "Whether this biases a study depends on its trait. Give one with --trait, or try "
                "two groups with --cases and --controls."
            )
            calm = (
                "Keep PCs in the model, and check the rare variants' own QQ plot once there is a "
                "trait."
            )
            lines.append(("next step", text if stratified else calm))
    lines += _quality(tables)
    order = ["verdict", "evidence", "next step"]
    return pd.DataFrame(sorted(lines, key=lambda x: order.index(x[0])), columns=["kind", "text"])


def _above(rows: pd.DataFrame, column: str, null: float | pd.Series) -> pd.Series:
    margin = np.maximum(rows[column] - rows["low"], (rows["high"] - rows["low"]) / 2)
    return rows[column] - null > _MARGINS * margin


def _rare(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["frequency_class"] == "rare"].dropna()


def _shown(row: pd.Series, column: str, style: str = ".3g") -> str:
    return (
        f"{row[column]:{style}} (95% limits {max(row['low'], 0):{style}} to {row['high']:{style}})"
    )


def _shortfall(tables: Tables) -> Iterator[str]:
    panel, counts = tables["markers"].iloc[-1], tables["counts"].set_index("what")["count"]
    needs = {
        "unrelated people": (panel["people"], LEAST_PEOPLE),
        "rare variants": (counts["rare variants"], LEAST_RARE),
        "independent markers": (panel["independent"], LEAST_MARKERS),
        "megabases that hold a variant": (panel["megabases"], LEAST_MEGABASES),
    }
    for what, (found, least) in needs.items():
        if found < least:
            yield f"The number of {what} is {found:,}, and a verdict needs {least:,}."


def _signs_of_structure(tables: Tables) -> Iterator[tuple[bool, str]]:
    signs = {
        "sharing_within": (
            "sharing",
            1,
            "Two people of one group share a rare allele {} times as often as any two people.",
        ),
        "morans_i": (
            "morans_i",
            0,
            "Between the nearest neighbours, Moran's I of rare variants is {}, where no "
            "structure gives about 0.",
        ),
        "held_out": (
            "inflation",
            1,
            "Rare variants follow the first PC of the rest of the genome {} times as closely "
            "as by chance.",
        ),
    }
    for name, (column, null, text) in signs.items():
        if name in tables and len(rows := _rare(tables[name])):
            yield (
                bool(_above(rows, column, null).iloc[0]),
                text.format(_shown(rows.iloc[0], column)),
            )


def _trait(tables: Tables) -> Iterator[Line]:
    if "inflation" not in tables or not len(_rare(tables["inflation"])):
        return
    # A remedy must serve low frequencies too. Common variants may be lifted by true effects.
    rows = tables["inflation"].query("frequency_class != 'common'").dropna()
    raised = _above(rows, "inflation", 1) & (rows["inflation"] > _LEAST_INFLATION)
    rows = rows.assign(raised=raised)
    by = rows.groupby("correction").agg(raised=("raised", "any"))
    by["high"] = _rare(rows).groupby("correction")["high"].min()
    uncorrected = _rare(rows).query("correction == 'none'")
    plain = uncorrected.loc[uncorrected["raised"].idxmax()]
    yield (
        "evidence",
        f"Uncorrected, rare variants reach P ≤ {plain['alpha']:g} for the trait "
        f"{_shown(plain, 'inflation')} times as often as by chance.",
    )
    clean = by.index[~by["raised"] & (by["high"] < _MOST_DOUBT)]
    working = [name for name in _REMEDIES if name in clean]
    if not plain["raised"]:
        doubt = "The rare variants are too few to show whether the trait is affected."
        calm = (
            "The trait shows no inflation in rare variants. Keep PCs in the model as a precaution."
        )
        yield "next step", doubt if by.loc["none", "high"] >= _MOST_DOUBT else calm
    elif working:
        best = min(
            working,
            key=lambda x: (
                rows.loc[rows["correction"] == x, "inflation"].clip(lower=_LEAST_INFLATION).max()
            ),
        )
        yield "next step", f"Test the trait with {_REMEDIES[best]}, after which no inflation shows."
    else:
        yield (
            "next step",
            "No correction here is shown to remove the trait's inflation. Add recruitment "
            "centres and batches as covariates, and coordinates if you have them. Many true "
            "effects would look the same, so confirm any finding in another cohort.",
        )


def _mock_study(tables: Tables) -> Iterator[Line]:
    if "mock_study" not in tables:
        return
    rows = tables["mock_study"].query("test == 'skat_o'").set_index("correction")
    base, plain = rows.loc["no_external"], rows.loc["none"]
    if plain["genes"] < 500 or plain["distinct_genes"] < 50:
        yield (
            "next step",
            f"The mock study has only {plain['genes']:,} tests of {plain['distinct_genes']:,} "
            "genes, which is too few to tell.",
        )
        return
    yield (
        "evidence",
        f"With cases from {plain['cases_from']} and {plain['external_share']:.0%} of the "
        f"controls from {plain['controls_from']}, SKAT-O at 5% rejects "
        f"{_shown(plain, 'rate', '.1%')} of null genes, against {base['rate']:.1%} with no "
        "external controls.",
    )
    raised = _above(rows, "rate", 0.05)
    working = [x for x in _REMEDIES if x in rows.index and rows.loc[x, "rate"] <= 0.06]
    if not raised["none"]:
        text = (
            f"No excess shows with {plain['cases']:,} cases, but bias grows with a study's size "
            "and at stricter thresholds. If you borrow these controls, correct for origin."
        )
    elif working:
        text = (
            f"If you borrow these controls, correct with {_REMEDIES[working[0]]}. Once origin is "
            "corrected for, they add little power."
        )
    else:
        text = "Do not borrow these controls: neither set of PCs brings the rate back to 5%."
    yield "next step", text


def _reach_of_pcs(tables: Tables) -> Iterator[Line]:
    if "fst" not in tables:
        return
    distinct = tables["fst"][_above(tables["fst"], "fst", 0)]
    unseen = {
        x: int((distinct["fst"] < distinct[f"{x}_threshold"]).sum()) for x in ("common", "all")
    }
    if unseen["common"]:
        yield (
            "evidence",
            f"Of {len(distinct):,} pairs of groups that differ, {unseen['common']:,} are too "
            f"close for PCs from these common variants, and {unseen['all']:,} for PCs from "
            "all variants.",
        )
        yield "next step", "PCs cannot tell every group apart, so add the group as a covariate."


def _quality(tables: Tables) -> Iterator[Line]:
    if len(pairs := tables["relatives"]):
        aside = (
            tables["counts"].set_index("what")["count"].iloc[1]
            - tables["markers"]["people"].iloc[0]
        )
        yield (
            "next step",
            "Close relatives take over PCs from rare variants. This audit found "
            f"{len(pairs):,} such pairs and set aside {aside:,} people; do the same before "
            "making PCs.",
        )
    missing = tables["missingness"].set_index("group")["missing"].dropna()
    if missing.max() - missing.min() > _UNEVEN_MISSINGNESS:
        yield (
            "next step",
            f"Check for a batch effect: {missing.max():.1%} of calls are missing in "
            f"{missing.idxmax()}, but {missing.min():.1%} in {missing.idxmin()}.",
        )
