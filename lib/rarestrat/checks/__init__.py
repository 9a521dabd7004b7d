"""What each figure must show: the paper's claims, and values from independent code."""

from collections.abc import Mapping

import pandas as pd

from rarestrat import _validate
from rarestrat.checks import beyond, corrections, inflation, populations, rates, structure
from rarestrat.checks.claims import Claim

_CLAIMS = {
    "fig1_inflation": inflation.figure_1,
    "fig2_variants": structure.figure_2,
    "fig3_corrections": corrections.figure_3,
    "fig4_allele_sharing": structure.figure_4,
    "figS1_risk_size": inflation.figure_s1,
    "figS2_risk_smoothness": inflation.figure_s2,
    "figS3_number_of_pcs": corrections.figure_s3,
    "figS4_causal_variants": corrections.figure_s4,
    "figS5_fst": structure.figure_s5,
    "figS6_high_migration": inflation.figure_s6,
    "figS7_risk_patches": inflation.figure_s7,
    "fig1_design": populations.figure_1,
    "fig2_fst": populations.figure_2,
    "fig3_type_i_error": rates.figure_3,
    "fig4_power": rates.figure_4,
    "figS1_pca": populations.figure_s1,
    "figS2_no_stratification": rates.figure_s2,
    "figS3_more_pcs": rates.figure_s3,
    "figS4_sample_size": rates.figure_s4,
    "figB1_local_risk": beyond.figure_b1,
    "figB2_all_variant_pca": beyond.figure_b2,
    "figB3_scoreboard": beyond.figure_b3,
    "figB4_exome_wide": beyond.figure_b4,
    "figB5_planner": beyond.figure_b5,
}


def figure_claims(name: str, tables: Mapping[str, pd.DataFrame]) -> list[Claim]:
    claims = _CLAIMS[_validate.choice("figure", name, _CLAIMS)]
    try:
        return list(claims(tables))
    except KeyError as missing:
        raise ValueError(f"the tables of {name} lack {missing}") from None


def check_figure(name: str, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Our numbers beside the expected ones, which are for the paper's settings."""
    claims = figure_claims(name, tables)
    return pd.DataFrame(
        [(claim.source, claim.ours, claim.expected, claim.holds) for claim in claims],
        index=[claim.text for claim in claims],
        columns=["source", "ours", "expected", "holds"],
    )
