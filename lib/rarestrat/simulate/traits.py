"""Traits, from standard normal noise and each individual's non-genetic risk."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from rarestrat import _seeds, _validate
from rarestrat.frequency import LOW
from rarestrat.simulate.lattice import Lattice


def quantitative_trait(
    lattice: Lattice, risk: ArrayLike, seed: _seeds.Seed = None
) -> NDArray[np.float64]:
    """One trait value for each individual, from N(risk in their cell, 1)."""
    mean = lattice.individual_risk(risk)
    return mean + _seeds.stream(seed, "trait").standard_normal(len(mean))


def binary_trait(
    lattice: Lattice,
    risk: ArrayLike,
    seed: _seeds.Seed = None,
    *,
    prevalence: float = 0.1,
    liability: ArrayLike = 0.0,
) -> NDArray[np.float64]:
    """Cases (1) and controls (0). `risk` is the chance that a control is recorded as a case.

    True cases are those whose standard normal noise, plus their `liability`, is in its top share.
    """
    mistaken, rng = lattice.individual_risk(risk), _seeds.stream(seed, "trait")
    for extreme in (mistaken.min(), mistaken.max()):
        _validate.number("a chance of misclassification", extreme, 0, 1)
    threshold = -special.ndtri(_validate.number("prevalence", prevalence, 0.001, 0.999))
    ill = rng.standard_normal(len(mistaken)) + np.asarray(liability) > threshold
    return (ill | (rng.random(len(ill)) < mistaken)).astype(np.float64)


def genetic_risk(
    lattice: Lattice,
    causal_loci: int,
    seed: _seeds.Seed = None,
    *,
    effect_sd: float = 0.5,
    max_frequency: float = LOW,
) -> NDArray[np.float64]:
    """Each individual's summed effects of causal variants, which can stand in for a risk map.

    Each variant has a genealogy of its own, unlinked to any that the same seed gives elsewhere,
    a derived frequency up to `max_frequency`, and an effect drawn from N(0, `effect_sd`^2).
    """
    causal_loci = _validate.whole_number("causal_loci", causal_loci, 1, 100_000)
    effect_sd = _validate.number("effect_sd", effect_sd, 0, 100)
    rng = _seeds.stream(seed, "causal variants")
    trees = lattice.genealogies(causal_loci, rng)
    genotypes = trees.genotypes(1, rng, frequency=(0, max_frequency), sparse=True)
    return genotypes @ rng.normal(0, effect_sd, causal_loci)


def variance_explained(lattice: Lattice, risk: ArrayLike) -> float:
    """The share of the trait's variance that is due to the risk map: the paper's Q."""
    variance = float(lattice.individual_risk(risk).var())
    return variance / (variance + 1)
