"""The experiment of Persyn et al. on real genotypes: cases who differ in nothing but origin."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _parallel, _seeds, _validate
from rarestrat._intervals import jackknifed, leave_one_out, proportion, ratio
from rarestrat.association.genes.analysis import PAPER_TESTS, Analysis, GeneResult
from rarestrat.association.genes.carriers import Gene, Untestable, read_gene
from rarestrat.association.genes.null_model import NullModel
from rarestrat.experiments.audit.inventory import BOUNDS
from rarestrat.experiments.audit.markers import FOLDS, Markers
from rarestrat.experiments.audit.regions import as_gene, tested_regions
from rarestrat.experiments.risks import keyed
from rarestrat.io.samples import People
from rarestrat.simulate.cohort import Cohort
from rarestrat.structure.all_variants import minor_counts

ALPHA = 0.05
CORRECTIONS = (
    "no_external",
    "none",
    "pca_model",
    "pca_permutation",
    "all_variant_pca",
    "true_origin",
)
_COHORTS, _GENES = 4, 100  # in each fold, and in each cohort
_LEAST_CASES, _MOST_CASES = 10, 1000


@dataclass(frozen=True)
class Design:
    cases: str
    controls: str
    external_share: float

    def cohort(self, groups: NDArray[np.object_]) -> Cohort:
        """The largest that the groups allow, with or without external controls."""
        own, other = (int(np.sum(groups == name)) for name in (self.cases, self.controls))
        size = int(min(own // 2, other / max(self.external_share, 1e-9), _MOST_CASES))
        if size < _LEAST_CASES:
            raise ValueError(
                f"groups {self.cases!r} and {self.controls!r} have {own} and {other} people, which "
                f"allows {size} mock cases and as many controls; it takes {_LEAST_CASES}"
            )
        return Cohort(size, size, self.external_share)


def designed(
    people: People, cases: str | None, controls: str | None, share: float
) -> Design | None:
    share = _validate.number("the external share", share, 0, 1)
    if cases is None and controls is None:
        return None
    if cases is None or controls is None:
        raise ValueError("a mock study needs a group for both the cases and the controls")
    if people.group is None:
        raise ValueError("a mock study needs groups; name their column with --group")
    known = {name.casefold(): name for name in sorted(set(people.group) - {""})}
    first, second = (
        _validate.choice("group", known.get(" ".join(str(x).casefold().split()), x), known.values())
        for x in (cases, controls)
    )
    if first == second:
        raise ValueError(f"the cases and the external controls are both from {first!r}")
    Design(first, second, share).cohort(people.group)
    return Design(first, second, share)


def false_positives(
    whole: Markers, design: Design, bed: pd.DataFrame | None, seed: int
) -> pd.DataFrame:
    """Each test's rate at 5%, over 20 random cohorts, for variants that are rare in the pair."""
    data = whole.data
    assert data.people.group is not None
    people = whole.people & np.isin(data.people.group, [design.cases, design.controls])
    markers = whole if (people == whole.people).all() else Markers.of(data, people)
    groups, counts = data.people.group[people], minor_counts(markers.calls)
    rare = (counts > 0) & (counts.round() <= max(BOUNDS[0] * 2 * len(groups), 2))
    regions = [x for x in tested_regions(data.variants, rare, bed).values() if len(x)]
    cohort, rng = design.cohort(groups), _seeds.stream(seed, "mock cohorts")
    size, inside = 2 * cohort.cases, 2 * cohort.cases - cohort.n_external

    def jobs() -> Any:
        for fold in range(FOLDS):
            others, own = markers.without(fold), [x for x in regions if markers.fold(x[0]) == fold]
            for _ in range(_COHORTS if own else 0):
                first, second = (
                    rng.permutation(np.flatnonzero(groups == name))
                    for name in (design.cases, design.controls)
                )
                mixed = np.r_[first[:inside], second[: cohort.n_external]]
                common, everything = (others.pcs(panel, 2, mixed) for panel in ("common", "all"))
                settings = [
                    (first[:size], None, "urn"),
                    (mixed, None, "urn"),
                    (mixed, common, "refit"),
                    (mixed, common, "urn"),
                    (mixed, everything, "refit"),
                    (mixed, 1.0 * cohort.is_external, "refit"),
                ]
                chosen = rng.permutation(len(own))[:_GENES]
                genes = [as_gene(markers.calls, data.variants, own[k], "") for k in chosen]
                for rows, covariates, scheme in settings:
                    some = [replace(gene, genotypes=gene.genotypes[rows]) for gene in genes]
                    yield some, cohort.status, covariates, scheme, _seeds.fixed(rng)

    total = FOLDS * _COHORTS * len(CORRECTIONS)
    found = _parallel.progress(_parallel.in_processes(_rejections, jobs(), total), total=total)
    shape = (-1, len(CORRECTIONS), 2, len(PAPER_TESTS))
    tallies = np.reshape(list(found) or np.zeros(shape[1:]), shape)
    rejected, tested = np.moveaxis(leave_one_out(tallies), 2, 0)
    exact = proportion("rate", rejected[0].ravel(), tested[0].ravel())
    across = jackknifed("rate", ratio(rejected, tested))  # cohorts may differ by more than chance
    return keyed(correction=CORRECTIONS, test=PAPER_TESTS).assign(
        rate=exact["rate"],
        low=np.fmin(exact["low"], across["low"]).clip(0),
        high=np.fmax(exact["high"], across["high"]).clip(max=1),
        genes=tested[0].ravel().astype(int),
        distinct_genes=len(regions),
        cases_from=design.cases,
        controls_from=design.controls,
        cases=cohort.cases,
        external_share=design.external_share,
    )


def _rejections(job: tuple[list[Gene], Any, Any, str, int]) -> NDArray[np.float64]:
    genes, status, covariates, scheme, seed = job
    null, counts = NullModel(status, covariates), np.zeros((2, len(PAPER_TESTS)))
    analysis = Analysis(null, PAPER_TESTS, "permutation", scheme, None, seed, alpha=ALPHA)
    for number, gene in enumerate(genes):
        with suppress(Untestable):
            results = analysis(read_gene(gene, null, 0.5), number)
            p = np.array([x.p_value if isinstance(x, GeneResult) else np.nan for x in results])
            counts += [p <= ALPHA, ~np.isnan(p)]
    return counts
