"""A new run set against the stored one, within Monte Carlo error.

A table of estimates lists its key columns, then the estimate, then `low` and `high`, and
then the number of replicates.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rarestrat.checks.claims import Claim, all_near

# About six standard errors: enough for hundreds of rows with 15 degrees of freedom each.
_MARGINS_ALLOWED = 3
_ROUNDING = 1e-4


def stored_claims(
    tables: Mapping[str, pd.DataFrame], stored: Mapping[str, pd.DataFrame]
) -> list[Claim]:
    """One claim for each stored table of estimates. Those without an interval are passed over."""
    claims = []
    for name, old in stored.items():
        if "low" not in old:
            continue
        *keys, estimate = old.columns[: old.columns.get_loc("low")]
        old = old.dropna(subset=[estimate, "low"]).set_index(keys)
        new = tables[name].set_index(keys).reindex(old.index) if name in tables else old * np.nan
        count = old.columns[old.columns.get_loc("high") + 1]
        # On the edge of complete separation, one draw of the PCs leaves a rate and another none.
        if 0 < (untested := new[count] == 0).mean() < 0.1:
            old, new = old[~untested], new[~untested]
        # A short run can miss a rare event, and then has too narrow an interval of its own.
        before = old["high"] - old["low"]
        now = np.fmax(new["high"] - new["low"], before * np.sqrt(old[count] / new[count]))
        margin = np.hypot(before, now.fillna(0)) / 2
        tolerance = _MARGINS_ALLOWED * margin + _ROUNDING * (1 + old[estimate].abs())
        places = [
            ", ".join(f"{key} {part}" for key, part in row.items())
            for row in old.index.to_frame().to_dict("records")
        ]
        text = f"table {name} is unchanged"
        claims.append(all_near("stored", text, places, new[estimate], old[estimate], tolerance))
    return claims
