"""Reading single values out of tidy tables, and out of the reference file."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

Tables = Mapping[str, pd.DataFrame]

_Z_95 = 1.96


@cache
def reference(name: str) -> dict[str, Any]:
    """Values from independent code; each file says how they were made."""
    return dict(json.loads(files(__package__).joinpath(f"{name}.json").read_bytes()))


def rows(table: pd.DataFrame, **where: Any) -> pd.DataFrame:
    keep = np.ones(len(table), bool)
    for column, wanted in where.items():
        keep &= table[column].isin(wanted if isinstance(wanted, list) else [wanted]).to_numpy()
    return table[keep]


def value(table: pd.DataFrame, column: str, **where: Any) -> float:
    """The value in the one matching row. Without such a row it is NaN, which fails any claim."""
    found = rows(table, **where)[column]
    return float(found.iloc[0]) if len(found) == 1 else np.nan


def allowance(error: float, replicates: float, full: int) -> float:
    """Four times the part of a standard error that a run of `full` replicates would not have."""
    return 4 * error * np.sqrt(max(1 - replicates / full, 0))


def standard_error(table: pd.DataFrame, **where: Any) -> float:
    return (value(table, "high", **where) - value(table, "low", **where)) / (2 * _Z_95)
