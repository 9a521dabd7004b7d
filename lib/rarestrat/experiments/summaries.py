"""Small tables that describe a simulation."""

from collections.abc import Mapping

import pandas as pd
from numpy.typing import ArrayLike

from rarestrat._intervals import mean_margin, with_limits
from rarestrat.simulate.genealogies import Genealogies
from rarestrat.simulate.lattice import Lattice
from rarestrat.simulate.traits import variance_explained


def tmrca_table(trees: Genealogies) -> pd.DataFrame:
    """The mean time to the sample's common ancestor, with its 95% limits."""
    estimate = with_limits("tmrca", trees.tmrca.mean(), mean_margin(trees.tmrca))
    return pd.DataFrame({"size": trees.lattice.size, **estimate, "genealogies": len(trees)})


def variance_table(lattice: Lattice, risks: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """The share of the trait's variance `explained` by each named risk map."""
    explained = [variance_explained(lattice, risk) for risk in risks.values()]
    return pd.DataFrame({"risk": list(risks), "explained": explained})
