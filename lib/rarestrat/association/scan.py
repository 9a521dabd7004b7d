"""The single-variant scan: a two-sided t test of each variant's slope, under a correction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from rarestrat import _validate
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat.association.design import Design, null_design
from rarestrat.association.noncentral_t import log_p_value
from rarestrat.association.regression import LeastSquares, MixedModel
from rarestrat.frequency import RARE
from rarestrat.structure.relatedness import (
    STANDARDISATIONS,
    GenotypeKinship,
    GivenKinship,
    Relatedness,
)

Floats = NDArray[np.float64]

CORRECTIONS = ("none", "genomic_control", "pca", "rare_pca", "mixed_model")
_REASONS = (
    "",
    "negative or infinite genotype; write a missing call as NaN",
    "no calls",
    "constant",
    "explained by the covariates",
)
_MEDIAN_Z = special.ndtri(0.75)


@dataclass
class _Analysed:
    """The people of the latest scan, and what has been worked out about them."""

    people: NDArray[np.bool_]
    calls: Calls
    relatedness: dict[float, Relatedness]  # by the highest MAF that it uses


class Scanner:
    """Genotypes that are scanned many times, and decomposed only once.

    The options are those of `association_scan`. The decomposition belongs to the people
    analysed, so it is made again when a trait is missing for different people.
    """

    def __init__(
        self,
        genotypes: Any,
        *,
        kinship: ArrayLike | None = None,
        standardise: str = "variants",
        ploidy: int | None = None,
    ) -> None:
        self._genotypes, self._kinship = genotypes, kinship
        self._calls = Calls(genotypes, ploidy)
        self._standardise = _validate.choice("standardise", standardise, STANDARDISATIONS)
        self._latest = _Analysed(np.ones(self._calls.n, bool), self._calls, {})

    def scan(
        self,
        trait: ArrayLike,
        correction: str = "none",
        *,
        covariates: ArrayLike | None = None,
        n_pcs: int = 10,
        rare_maf: float = RARE,
        variance_ratio: str = "each_variant",
    ) -> pd.DataFrame:
        """See `association_scan`."""
        correction = _validate.choice("correction", correction, CORRECTIONS)
        _validate.choice("variance_ratio", variance_ratio, ("each_variant", "null"))
        _validate.same_order(
            genotypes=self._genotypes, trait=trait, covariates=covariates, kinship=self._kinship
        )
        design = null_design(trait, covariates, self._calls.n)
        analysed = self._latest
        if not np.array_equal(analysed.people, design.people):
            analysed = self._latest = _Analysed(design.people, self._calls.of(design.people), {})

        model: LeastSquares | MixedModel
        if correction in ("pca", "rare_pca"):
            name = f"n_pcs, for {len(design.basis):,} people,"
            n_pcs = _validate.whole_number(name, n_pcs, 0, design.df - 1)
            max_maf = 0.5 if correction == "pca" else _validate.number("rare_maf", rare_maf, 0, 0.5)
            components = self._relatedness(analysed, max_maf).components(n_pcs)[1]
            design = design.adjusted(components, "PCs")
        if correction == "mixed_model":
            spectrum = self._relatedness(analysed, 0.5).spectrum
            model = MixedModel(design, spectrum, variance_ratio == "each_variant")
        else:
            model = LeastSquares(design)
        return _scanned(analysed.calls, design, model, correction == "genomic_control")

    def _relatedness(self, analysed: _Analysed, max_maf: float) -> Relatedness:
        if max_maf not in analysed.relatedness:
            analysed.relatedness[max_maf] = (
                GivenKinship(self._kinship, analysed.people)
                if self._kinship is not None and max_maf == 0.5
                else GenotypeKinship(analysed.calls, self._standardise, max_maf)
            )
        return analysed.relatedness[max_maf]


def association_scan(
    genotypes: Any,
    trait: ArrayLike,
    correction: str = "none",
    *,
    covariates: ArrayLike | None = None,
    n_pcs: int = 10,
    rare_maf: float = RARE,
    variance_ratio: str = "each_variant",
    kinship: ArrayLike | None = None,
    standardise: str = "variants",
    ploidy: int | None = None,
) -> pd.DataFrame:
    """Test each column of `genotypes` (individuals x variants) against a quantitative trait.

    Corrections:

    - "genomic_control" divides every chi-square by the median's inflation, even if that is
      below 1. The factor is in the result's `attrs["lambda"]`.
    - "pca" adds `n_pcs` principal components as covariates; "rare_pca" takes them from the
      variants of MAF up to `rare_maf`.
    - "mixed_model" estimates the ratio of genetic to residual variance by REML for each variant,
      as EMMA does, or with `variance_ratio="null"` just once. `p_value` is then a likelihood
      ratio test. The Wald test of `beta` / `se` is in `p_wald`; it overstates a variant that
      takes the place of the genetic variance.

    Kinship comes from `genotypes` (see `kinship` for `standardise`), unless "pca" or
    "mixed_model" is given a matrix. People with a missing trait or covariate are dropped, and a
    missing call (NaN) counts as the variant's mean. Genotypes are diploid if any exceeds 1;
    give `ploidy=2` for diploid data that has no homozygous carrier.

    The table has a row for each variant: `maf` among those analysed (NaN for a burden above
    the ploidy), `beta` for each counted allele, `se`, `p_value`, the share of the variant's
    variance that the adjustment leaves (`information`), and the `reason` if it has no P-value.
    """
    scanner = Scanner(genotypes, kinship=kinship, standardise=standardise, ploidy=ploidy)
    options: dict[str, Any] = {"n_pcs": n_pcs, "rare_maf": rare_maf}
    return scanner.scan(
        trait, correction, covariates=covariates, variance_ratio=variance_ratio, **options
    )


def _scanned(
    calls: Calls, design: Design, model: LeastSquares | MixedModel, genomic_control: bool
) -> pd.DataFrame:
    def test(block: Block) -> Floats:
        beta, se, t, left = model.fit(block)
        faults = [block.invalid, block.called == 0, ~block.varies, np.isnan(left)]
        reason = np.where(faults[-1], 1 + np.argmax(faults, axis=0), 0)
        log_p = log_p_value(t, design.df)
        return np.array([block.maf(calls.ploidy), beta, se, log_p, left / block.spread, reason])

    parts = list(calls.map(test, width=model.width))
    maf, beta, se, log_p, information, reason = np.concatenate(parts, axis=1)
    attrs = {"n_people": calls.n, "ploidy": calls.ploidy}
    if genomic_control and not reason.all():
        z = -special.ndtri_exp(log_p - np.log(2))
        factor = np.nanmedian(z) / _MEDIAN_Z
        if factor < 1e-6:
            raise ValueError("genomic control is not defined: most variants have a slope of zero")
        se, log_p = se * factor, special.log_ndtr(-z / factor) + np.log(2)
        attrs["lambda"] = factor**2
    columns = {
        "maf": maf,
        "beta": beta,
        "se": se,
        "p_value": _probability(log_p),
        "information": information,
        "reason": pd.Categorical.from_codes(reason.astype(np.int8), _REASONS),
    }
    if isinstance(model, MixedModel):
        columns["p_wald"] = _probability(log_p_value(beta / se, design.df))
    table = pd.DataFrame(columns, index=calls.labels)
    table.attrs.update(attrs)
    return table


def _probability(log_p: Floats) -> Floats:
    return np.clip(np.exp(log_p), np.finfo(float).tiny, 1)
