"""Which variants make up each gene."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat._calls import Calls
from rarestrat.association.genes.carriers import MAX_REGION, Gene

Regions = dict[str, NDArray[np.intp]]

WINDOW = 20  # rare variants


def tested_regions(
    variants: pd.DataFrame, rare: NDArray[np.bool_], bed: pd.DataFrame | None
) -> Regions:
    """The `rare` variants of each region of `bed`, or else of windows along each chromosome."""
    position, found = variants["position"].to_numpy(), {}
    chromosomes = variants.groupby("chromosome", observed=True).indices
    if bed is None:
        for chromosome, rows in chromosomes.items():
            rows = rows[rare[rows]]
            for start in range(0, len(rows), WINDOW):
                own = rows[start : start + WINDOW]
                name = f"chr{chromosome}:{position[own[0]]}-{position[own[-1]]}"
                found[f"{name} ({start})" if name in found else name] = own
        return found
    places = {name: position[rows] for name, rows in chromosomes.items()}
    parts: dict[str, list[Any]] = {name: [np.empty(0, int)] for name in bed["name"]}
    for name, chromosome, start, end in bed[bed["chromosome"].isin(places)].itertuples(index=False):
        first, last = np.searchsorted(places[chromosome], [start, end], side="right")
        parts[name].append(chromosomes[chromosome][first:last])
    found = {name: np.unique(np.concatenate(each)) for name, each in parts.items()}
    if not any(map(len, found.values())):
        raise ValueError(
            "no region holds a variant: the first is {1}:{2}-{3}, ".format(*bed.iloc[0])
            + "and the first variant is {}:{}; are they of one genome build?".format(
                *variants.iloc[0]
            )
        )
    return {name: rows[rare[rows]] for name, rows in found.items()}


def as_gene(calls: Calls, variants: pd.DataFrame, own: NDArray[np.intp], name: str) -> Gene:
    position = variants["position"].to_numpy()[own]
    position = position - position.min(initial=2**62)
    # A window of thinned data can be longer than any gene; the tests need only relative places.
    return Gene(
        calls.columns(own),
        positions=1 + position // (1 + position.max(initial=0) // MAX_REGION),
        name=name,
    )
