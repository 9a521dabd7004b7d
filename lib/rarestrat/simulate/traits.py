"""Quantitative traits: standard normal noise about each individual's non-genetic risk."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarestrat import _seeds
from rarestrat.simulate.lattice import Lattice


def quantitative_trait(
    lattice: Lattice, risk: ArrayLike, seed: _seeds.Seed = None
) -> NDArray[np.float64]:
    """One trait value for each individual, from N(risk in their cell, 1)."""
    mean = lattice.individual_risk(risk)
    return mean + _seeds.stream(seed, "trait").standard_normal(len(mean))


def variance_explained(lattice: Lattice, risk: ArrayLike) -> float:
    """The share of the trait's variance that is due to the risk map: the paper's Q."""
    variance = float(lattice.individual_risk(risk).var())
    return variance / (variance + 1)
