"""The single-variant scan: a two-sided test of each variant's slope, under a correction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from rarestrat import _validate
from rarestrat._block import Block
from rarestrat._calls import Calls
from rarestrat._status import from_words, recoded
from rarestrat.association.design import checked_people, null_design
from rarestrat.association.local_risk import Map
from rarestrat.association.logistic import Logistic
from rarestrat.association.noncentral_t import log_p_value
from rarestrat.association.regression import LeastSquares, MixedModel
from rarestrat.association.selection import selected
from rarestrat.frequency import RARE
from rarestrat.structure.relatedness import (
    STANDARDISATIONS,
    GenotypeKinship,
    GivenKinship,
    Relatedness,
)

Floats = NDArray[np.float64]
Model = LeastSquares | MixedModel | Logistic

CORRECTIONS = ("none", "genomic_control", "pca", "rare_pca", "mixed_model", "lmm_select", "spatial")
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
    map: tuple[Floats, Map] | None = None  # and the coordinates that made it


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
        coordinates: ArrayLike | None = None,
        regions: ArrayLike | None = None,
        test: str = "auto",
        variants: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """See `association_scan`. Only the columns `variants` are tested, but all correct."""
        correction = _validate.choice("correction", correction, CORRECTIONS)
        _validate.choice("variance_ratio", variance_ratio, ("each_variant", "null"))
        people = {"trait": trait, "covariates": covariates, "coordinates": coordinates}
        _validate.same_order(genotypes=self._genotypes, kinship=self._kinship, **people)
        values, _ = checked_people("trait", from_words(trait), None, self._calls.n)
        binary = False
        if (
            _validate.choice("test", test, ("auto", "linear")) == "auto"
            and pd.Series(values).nunique() > 1
        ):
            try:
                values, binary = recoded(values)
            except ValueError as error:
                raise ValueError(f"{error}; or for a quantity, pass test='linear'") from None
        design = null_design(values, covariates, self._calls.n, binary)
        analysed = self._latest
        if not np.array_equal(analysed.people, design.people):
            analysed = self._latest = _Analysed(design.people, self._calls.of(design.people), {})

        random = None
        attrs: dict[str, Any] = {"test": "logistic" if binary else "linear"}
        if correction in ("pca", "rare_pca"):
            name = f"n_pcs, for {len(design.basis):,} people,"
            n_pcs = _validate.whole_number(name, n_pcs, 0, design.df - 1)
            max_maf = 0.5 if correction == "pca" else _validate.number("rare_maf", rare_maf, 0, 0.5)
            components = self._relatedness(analysed, max_maf).components(n_pcs)[1]
            design = design.adjusted(components, "PCs", binary)
        if correction == "spatial":
            places = self._map(analysed, coordinates)
            attrs |= {"n_patches": (patches := places.patches(design)).shape[1]}
            design = design.adjusted(patches, "patches", binary) if patches.size else design
            random = places.field(design)
        if correction == "lmm_select":
            chosen, random = selected(analysed.calls, design)
            attrs |= {"n_selected": len(chosen)}

        def model_with(random: Floats | None) -> Model:
            status = values[design.people]
            return Logistic(design, status, random) if binary else LeastSquares(design, random)

        if correction == "mixed_model":
            spectrum = self._relatedness(analysed, 0.5).spectrum
            mixed = MixedModel(design, spectrum, variance_ratio == "each_variant" and not binary)
            kept = mixed.null_variances > 1e-3
            random = spectrum[1][:, kept] * np.sqrt(mixed.null_variances[kept]) if binary else None
        model = mixed if correction == "mixed_model" and not binary else model_with(random)

        calls, everything = analysed.calls, np.arange(self._calls.n_variants)
        tested = everything if variants is None else everything[np.asarray(variants)]
        if correction == "genomic_control":
            fits = _fitted(calls, everything, model)
            attrs |= _controlled(fits, binary)
            fits = fits[:, tested]
        else:
            fits = _fitted(calls, tested, model)
        if correction == "lmm_select" and random is not None:
            region = everything if regions is None else _regions(regions, len(everything))
            for own in np.intersect1d(region[chosen], region[tested]):
                here, without = region[tested] == own, model_with(random[:, region[chosen] != own])
                fits[:, here] = _fitted(calls, tested[here], without)
        table = _table(fits, tested if calls.labels is None else calls.labels[tested])
        if isinstance(model, MixedModel):
            table["p_wald"] = _probability(log_p_value(fits[1] / fits[2], design.df))
        table.attrs.update(attrs, n_people=calls.n, ploidy=calls.ploidy)
        return table

    def _map(self, analysed: _Analysed, coordinates: ArrayLike | None) -> Map:
        if coordinates is None:
            raise ValueError("the spatial correction needs each individual's coordinates")
        points = _validate.points(coordinates, self._calls.n, analysed.people)
        if analysed.map is None or not np.array_equal(analysed.map[0], points):
            analysed.map = points, Map(points)
        return analysed.map[1]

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
    coordinates: ArrayLike | None = None,
    regions: ArrayLike | None = None,
    test: str = "auto",
    kinship: ArrayLike | None = None,
    standardise: str = "variants",
    ploidy: int | None = None,
) -> pd.DataFrame:
    """Test each column of `genotypes` (individuals x variants) against a trait.

    A quantitative trait gets a t test. Cases and controls, coded as for `gene_test`, get a
    logistic score test with a saddlepoint tail, unless `test` is "linear".

    Corrections:

    - "genomic_control" divides every chi-square by the median's inflation, even if that is
      below 1. The factor is in the result's `attrs["lambda"]`.
    - "pca" adds `n_pcs` principal components as covariates; "rare_pca" takes them from the
      variants of MAF up to `rare_maf`.
    - "mixed_model" estimates the ratio of genetic to residual variance by REML for each variant,
      as EMMA does, or with `variance_ratio="null"` just once. `p_value` is then a likelihood
      ratio test. The Wald test of `beta` / `se` is in `p_wald`; it overstates a variant that
      takes the place of the genetic variance. Cases and controls share one ratio.
    - "lmm_select" is FaST-LMM-Select. A variant is tested without the selected ones of its own
      region. `regions` has a label for each variant; by default each is its own.
    - "spatial" finds local patches and smooth trends in the trait, from people's `coordinates`.

    Kinship comes from `genotypes` (see `kinship` for `standardise`), unless "pca" or
    "mixed_model" is given a matrix. People with a missing trait or covariate are dropped, and a
    missing call (NaN) counts as the variant's mean. Genotypes are diploid if any exceeds 1;
    give `ploidy=2` for diploid data that has no homozygous carrier.

    The table has a row for each variant: `maf` among those analysed (NaN for a burden above
    the ploidy), `beta` for each counted allele, `se`, `p_value`, the share of the variant's
    variance that the adjustment leaves (`information`), and the `reason` if it has no P-value.
    """
    scanner = Scanner(genotypes, kinship=kinship, standardise=standardise, ploidy=ploidy)
    options: dict[str, Any] = {"n_pcs": n_pcs, "rare_maf": rare_maf, "test": test}
    options |= {"covariates": covariates, "coordinates": coordinates, "regions": regions}
    return scanner.scan(trait, correction, variance_ratio=variance_ratio, **options)


def _fitted(calls: Calls, variants: NDArray[Any], model: Model) -> Floats:
    """Rows: maf, beta, se, the log of the P-value, information, and the number of the reason."""

    def test(block: Block) -> Floats:
        beta, se, log_p, left = model.fit(block)
        faults = [block.invalid, block.called == 0, ~block.varies, np.isnan(left)]
        reason = np.where(faults[-1], 1 + np.argmax(faults, axis=0), 0)
        return np.array([block.maf(calls.ploidy), beta, se, log_p, left / block.spread, reason])

    if not np.array_equal(variants, np.arange(calls.n_variants)):
        calls = Calls(calls.columns(variants), calls.ploidy)
    return np.concatenate(list(calls.map(test, width=model.width)), axis=1)


def _controlled(fits: Floats, binary: bool) -> dict[str, float]:
    """Apply genomic control in place."""
    _, beta, se, log_p, _, reason = fits
    if reason.all():
        return {}
    z = -special.ndtri_exp(log_p - np.log(2))
    factor = np.nanmedian(np.abs(beta / se) if binary else z) / _MEDIAN_Z
    if binary:  # rare counts have a low median even without structure
        factor = max(factor, 1)
    if factor < 1e-6:
        raise ValueError("genomic control is not defined: most variants have a slope of zero")
    se[:], log_p[:] = se * factor, special.log_ndtr(-z / factor) + np.log(2)
    return {"lambda": factor**2}


def _regions(regions: ArrayLike, count: int) -> NDArray[np.intp]:
    if np.shape(regions) != (count,):
        raise ValueError(f"regions must hold a label for each of the {count:,} variants")
    return pd.factorize(np.asarray(regions), use_na_sentinel=False)[0]


def _table(fits: Floats, labels: Any) -> pd.DataFrame:
    maf, beta, se, log_p, information, reason = fits
    columns = {
        "maf": maf,
        "beta": beta,
        "se": se,
        "p_value": _probability(log_p),
        "information": information,
        "reason": pd.Categorical.from_codes(reason.astype(np.int8), _REASONS),
    }
    return pd.DataFrame(columns, index=labels)


def _probability(log_p: Floats) -> Floats:
    return np.clip(np.exp(log_p), np.finfo(float).tiny, 1)
