"""Named risks, and the keys of the tables that are made from them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rarestrat.simulate.lattice import Lattice

Risks = ArrayLike | Mapping[str, Any]


def named_risks(risks: Risks) -> dict[str, Any]:
    """One risk is named "risk"."""
    named = dict(risks) if isinstance(risks, Mapping) else {"risk": risks}
    if not named:
        raise ValueError("risks is empty; give a risk map, or a dictionary of at least one")
    return named


def drawn(risks: Risks, seed: int) -> dict[str, Any]:
    """One replicate's risks. A random risk is a function of a seed."""
    return {k: risk(seed) if callable(risk) else risk for k, risk in named_risks(risks).items()}


def centred_risks(lattice: Lattice, risks: Risks) -> NDArray[np.float64]:
    """Risks x individuals, each row with mean zero."""
    values = np.array([lattice.individual_risk(risk) for risk in named_risks(risks).values()])
    return values - values.mean(axis=1, keepdims=True)


def keyed(**keys: Sequence[Any] | NDArray[Any]) -> pd.DataFrame:
    """A row for each combination, with the last key changing fastest."""
    return pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
