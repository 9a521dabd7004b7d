"""The cohorts that students study. Each is the same on every machine."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat.simulate.lattice import Lattice
from rarestrat.simulate.risk import risk_map
from rarestrat.simulate.traits import quantitative_trait

CAUSES = ("gradient", "patch", "plate", "gene")
_PLATES = 20


@dataclass(frozen=True, eq=False)
class Study:
    genotypes: NDArray[Any]  # people x variants
    coordinates: NDArray[Any]
    trait: NDArray[np.float64]
    plate: NDArray[np.int64]  # on which each person's sample was processed


def two_towns() -> pd.DataFrame:
    """An allele is commoner on the hill, where people are also taller. It has no effect."""
    rng, hill = _seeds.stream(1, "towns"), np.repeat([0, 1], 500)
    copies, height = rng.binomial(2, 0.2 + 0.4 * hill), rng.normal(168 + 6 * hill, 6)
    return pd.DataFrame({"hill": hill, "copies": copies, "height": height.round(1)})


@cache
def _genotypes() -> NDArray[np.int8]:
    return Lattice().genealogies(1000, seed=1).genotypes(10, seed=1)


def country(risk: str = "none") -> Study:
    """800 people and 10,000 variants without effect, under "none", "smooth" or "sharp" risk."""
    maps = {
        "none": np.zeros((20, 20)),
        "smooth": risk_map("gaussian", height=2.5),
        "sharp": risk_map("sharp", height=2.5),
    }
    return _study(maps[_validate.choice("risk", risk, maps)], 1)


def cause_of(number: int) -> str:
    """Numbers 1 to 4, 5 to 8 and so on have each cause once."""
    four, place = divmod(_validate.whole_number("the mystery's number", number, 1) - 1, 4)
    return CAUSES[_seeds.stream(four, "causes").permutation(4)[place]]


def mystery(number: int) -> Study:
    """A study with a striking result, and one cause for it."""
    cause, rng = cause_of(number), _seeds.stream(number, "mystery")
    risk = np.zeros((20, 20))
    if cause == "gradient":
        risk = np.rot90(risk + np.linspace(0, 2, 20), rng.integers(4))
    if cause == "patch":
        risk = risk_map("sharp", height=3, centre=tuple(rng.uniform(0.15, 0.85, 2)))
    study = _study(risk, number + 1)
    genotypes, trait = study.genotypes, study.trait
    if cause == "plate":
        spoiled = study.plate == rng.integers(_PLATES)
        trait += 2.5 * spoiled
        for variant in rng.choice(genotypes.shape[1], 100, replace=False):
            genotypes[:, variant] = spoiled & (rng.random(len(trait)) < 0.25)
    if cause == "gene":
        genotypes[:, variant := rng.integers(genotypes.shape[1])] = rng.random(len(trait)) < 0.3
        trait += 0.8 * genotypes[:, variant]
    return study


def _study(risk: NDArray[np.float64], seed: int) -> Study:
    grid = Lattice()
    plate = _seeds.stream(seed, "plates").permutation(grid.n_individuals) % _PLATES
    return Study(_genotypes().copy(), grid.coordinates, quantitative_trait(grid, risk, seed), plate)
