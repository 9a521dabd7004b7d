"""Who is in a study: cases from the first population, and controls from both."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarestrat import _validate


@dataclass(frozen=True)
class Cohort:
    """Cases come first, then the internal controls, and then the external ones."""

    cases: int = 1000
    controls: int = 1000
    external_share: float = 0.5

    def __post_init__(self) -> None:
        for name in ("cases", "controls"):
            object.__setattr__(self, name, _validate.whole_number(name, getattr(self, name), 2))
        share = _validate.number("external_share", self.external_share, 0, 1)
        object.__setattr__(self, "external_share", share)

    @property
    def n_external(self) -> int:
        return round(self.controls * self.external_share)

    @property
    def status(self) -> NDArray[np.int64]:
        return np.repeat([1, 0], [self.cases, self.controls])

    @property
    def is_external(self) -> NDArray[np.bool_]:
        return np.arange(self.cases + self.controls)[::-1] < self.n_external

    def members(self, people: int) -> NDArray[np.intp]:
        """Their places in a pool of so many people from each population."""
        internal = self.cases + self.controls - self.n_external
        if max(internal, self.n_external) > people:
            raise ValueError(
                f"the cohort needs {internal:,} people from the first population and "
                f"{self.n_external:,} from the second, but the pool has {people:,} of each; "
                "raise `people` in TwoPopulations"
            )
        return np.r_[:internal, people : people + self.n_external]


@dataclass(frozen=True)
class Effect:
    """A `share` of a gene's rare variants multiply the odds of disease by `odds_ratio`.

    `baseline_risk` is that of someone who carries none. The paper does not state it.
    """

    odds_ratio: float = 1.5
    share: float = 0.5
    baseline_risk: float = 0.01

    def __post_init__(self) -> None:
        limits = {"odds_ratio": (0.001, 1000), "share": (0, 1), "baseline_risk": (1e-6, 0.99)}
        for name, span in limits.items():
            object.__setattr__(self, name, _validate.number(name, getattr(self, name), *span))

    def members(self, cohort: Cohort, genotypes: Any, rng: np.random.Generator) -> NDArray[np.intp]:
        """For one gene, who in the pool lends each member their genotype, given their status.

        People are drawn with replacement, because a pool holds too few cases of a rare disease.
        """
        people, size = genotypes.shape[0] // 2, genotypes.shape[1]
        causal = rng.permutation(size) < np.floor(self.share * size + rng.random())
        risk = special.expit(
            special.logit(self.baseline_risk)
            + np.log(self.odds_ratio) * (genotypes @ (1.0 * causal))
        )
        groups = (
            (0, risk[:people], cohort.cases),
            (0, 1 - risk[:people], cohort.controls - cohort.n_external),
            (people, 1 - risk[people:], cohort.n_external),
        )
        return np.concatenate(
            [start + rng.choice(people, count, p=w / w.sum()) for start, w, count in groups]
        )
