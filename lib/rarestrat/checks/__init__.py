"""What each figure must show: the paper's claims, and values from independent code."""

from collections.abc import Mapping

import pandas as pd

from rarestrat import _validate
from rarestrat.checks import inflation
from rarestrat.checks.claims import Claim

_CLAIMS = {
    "fig1_inflation": inflation.figure_1,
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
