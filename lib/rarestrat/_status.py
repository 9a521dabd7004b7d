"""The usual ways to write cases and controls."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_WORDS = {"case": 1.0, "control": 0.0}


def from_words(status: Any) -> Any:
    values = np.asarray(status)
    if values.dtype.kind not in "OUST" or values.ndim != 1:
        return status
    words = pd.Series(values, dtype="string").str.strip().str.lower().replace("", pd.NA)
    return words.map(_WORDS).to_numpy(float) if words.dropna().isin(_WORDS).all() else status


def recoded(y: Floats) -> tuple[Floats, bool]:
    """0 and 1 for either usual coding of cases and controls, in which -9 is missing."""
    coded = np.where(y == -9, np.nan, y)
    codes = set(np.unique(coded[~np.isnan(coded)]).tolist())
    if codes <= {0, 1}:
        return coded, True
    if codes <= {1, 2}:
        return coded - 1, True
    if len(codes) <= 2 or codes == {0, 1, 2}:
        raise ValueError(
            f"status has the codes {', '.join(f'{code:g}' for code in sorted(codes))}, which is "
            "ambiguous; code controls and cases as 0 and 1, or 1 and 2, and a missing value as NaN"
        )
    return y, False
