"""What the two scoreboards share: users' own corrections, and the table of scores."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from rarestrat import _parallel, _validate
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.shuffles import checked_donors
from rarestrat.experiments.verdicts import Adjustment


@dataclass(frozen=True, eq=False)
class Sample:
    """All that a correction may see. The two populations have no coordinates."""

    genotypes: Any  # people x variants
    trait: NDArray[np.float64]
    coordinates: NDArray[np.float64] | None = None


Correction = str | Callable[[Sample], Any]
Corrections = Sequence[Correction] | Mapping[str, Correction]


def named(corrections: Corrections, built_in: Collection[str]) -> dict[str, Correction]:
    """A function goes by its own name, unless a dictionary gives another."""
    if isinstance(corrections, Mapping):
        pairs = [(str(name), each) for name, each in corrections.items()]
    else:
        listed = _validate.listed("corrections", corrections)
        pairs = [(getattr(each, "__name__", str(each)), each) for each in listed]
    if len(dict(pairs)) < max(len(pairs), 1):
        raise ValueError("give at least one correction, and give each a name of its own")
    return {
        name: each if callable(each) else _validate.choice("correction", each, built_in)
        for name, each in pairs
    }


def adjustment_from(function: Callable[[Sample], Any], sample: Sample) -> Adjustment:
    """Run a user's correction on copies, so that it cannot spoil the others' data."""
    genotypes, n = sample.genotypes, len(sample.trait)
    if scipy.sparse.issparse(genotypes):
        genotypes = genotypes.copy()
    else:
        genotypes = genotypes.view()
        genotypes.flags.writeable = False
    places = None if sample.coordinates is None else sample.coordinates.copy()
    result = function(Sample(genotypes, sample.trait.copy(), places))
    if not isinstance(result, Adjustment):
        if np.shape(result)[:1] != (n,):
            raise ValueError(
                f"it must return covariates, with a row for each of the {n:,} people, or an "
                f"Adjustment; got {type(result).__name__} of shape {np.shape(result)}"
            )
        result = Adjustment(_validate.finite_array("its covariates", result))
    null = NullModel(sample.trait, result.covariates)
    if result.permutations is not None:
        checked_donors(result.permutations, null)
    if result.dropped is not None and np.shape(result.dropped) != (n,):
        raise ValueError(f"dropped must say yes or no for each of the {n:,} people")
    return result


class Failures(dict[str, str]):
    """Why each failed correction failed. The others go on."""

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        try:
            yield
        except _parallel.Abandoned:
            raise
        except Exception as error:  # a user's code may raise anything
            self[name] = f"{type(error).__name__}: {error}"

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.items()), columns=["correction", "error"])
