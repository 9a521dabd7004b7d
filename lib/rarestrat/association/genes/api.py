"""`gene_test` for one gene, and `gene_tests` for a stream of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from rarestrat import _parallel, _seeds, _validate
from rarestrat.association.genes.analysis import PAPER_TESTS, Analysis, GeneResult, Permutations
from rarestrat.association.genes.carriers import Carriers, Gene, Untestable, read_gene
from rarestrat.association.genes.null_model import NullModel

_Job = tuple[int, Any, Carriers | Exception]
_END: Any = object()


def gene_test(
    genotypes: Any,
    status: ArrayLike,
    test: str = "skat_o",
    weights: str | ArrayLike = "flat",
    covariates: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    region_length: int | None = None,
    method: str = "auto",
    scheme: str = "urn",
    seed: _seeds.Seed = None,
    *,
    permutations: Permutations = None,
    max_maf: float = 0.5,
) -> GeneResult:
    """Test the variants of one gene (individuals x variants, dosages 0 to 2) together.

    `status` is 0 and 1 (or 1 and 2, or "control" and "case"), or a quantitative trait for
    "skat", "skat_o" and "podkat". People with NaN there or in `covariates` are dropped. Minor
    alleles are counted among the rest, and a missing call (NaN) is the variant's mean. Variants
    above `max_maf` are left out.

    `test` is "cast", "sum", "asum", "kbac", "skat", "skat_o", "podkat" or "doestrare"; the last
    two need `positions` (see `Gene`). `weights` is "flat", "beta", "maf", "control_maf" (for
    "sum" only), or a number for each variant.

    `method`:

    - "auto" gives the permutation P-value, down to 1e-12, and the same one on every call. For a
      quantitative trait with normal residuals it is "asymptotic".
    - "asymptotic" is the large-sample P-value. It is the fastest, and is too small when cases
      are few.
    - "permutation" follows `permutations`: a count, an `Adaptive` rule (the default), or your
      own orders of the people, one in each row, such as `local_permutations`.
    - "paper" is as in Persyn et al.: asymptotic for the SKAT family, permutation for the rest.

    `scheme` is how permutations respect covariates: "urn" draws cases with their fitted odds,
    "refit" shuffles status and fits the null model again, and "shuffle" shuffles the residuals.
    "kbac" and "doestrare" always use the urn.
    """
    _validate.same_order(genotypes=genotypes, status=status, covariates=covariates)
    gene = Gene(genotypes, positions=positions, region_length=region_length)
    if not isinstance(weights, str):
        gene, weights = replace(gene, weights=weights), "custom"
    name = test if weights == "flat" else f"{test}:{weights}"
    analysis = Analysis(NullModel(status, covariates), [name], method, scheme, permutations, seed)
    _require_positions(analysis, gene)
    max_maf = _validate.number("max_maf", max_maf, 0, 0.5)
    try:
        (result,) = analysis(read_gene(gene, analysis.null, max_maf))
    except Untestable as reason:
        (result,) = analysis.refused(str(reason))
    if isinstance(result, ValueError):
        raise result
    return result


def gene_tests(
    genes: Iterable[Any] | Mapping[Any, Any],
    status: ArrayLike,
    tests: Sequence[str] = ("sum", "skat_o"),
    method: str = "auto",
    seed: _seeds.Seed = None,
    *,
    covariates: ArrayLike | None = None,
    positions: Iterable[ArrayLike] | None = None,
    region_length: int | None = None,
    scheme: str = "urn",
    permutations: Permutations = None,
    max_maf: float = 0.5,
    workers: int | None = None,
) -> pd.DataFrame:
    """Run `tests`, such as "skat_o:beta" or `PAPER_TESTS`, on each gene. See `gene_test`.

    `genes` is a list, a dictionary or a generator of genotype matrices or of `Gene`s, and is
    read one gene at a time. `positions` may list the matrices' positions. A long run moves to
    all cores, which changes no result.

    The table has a row for each gene and test, with the fields of `GeneResult`. A bad gene gets
    a `reason`; only if every gene is bad is that an error.
    """
    tests = PAPER_TESTS if isinstance(tests, str) and tests == "all" else tests
    tests = [tests] if isinstance(tests, str) else tests
    analysis = Analysis(NullModel(status, covariates), tests, method, scheme, permutations, seed)
    max_maf = _validate.number("max_maf", max_maf, 0, 0.5)
    if getattr(genes, "ndim", 0) == 2 or isinstance(genes, Gene):
        raise ValueError("genes must be a list of genes; for one gene, use gene_test")
    errors: list[ValueError] = []

    def jobs() -> Iterator[_Job]:
        for index, gene in enumerate(_described(genes, positions, region_length)):
            name = index if gene.name is None else gene.name
            if index == 0:
                _require_positions(analysis, gene)
            try:
                _validate.same_order(genotypes=gene.genotypes, status=status, covariates=covariates)
                yield index, name, read_gene(gene, analysis.null, max_maf)
            except (ValueError, Untestable) as fault:
                if isinstance(fault, ValueError):
                    errors.append(ValueError(f"gene {name}: {fault}"))
                yield index, name, fault.with_traceback(None)

    total = len(genes) if isinstance(genes, Sized) else None
    results = _parallel.in_processes(partial(_rows, analysis), jobs(), total, workers)
    each = list(_parallel.progress(results, total=total, unit="gene"))
    if errors and len(errors) == len(each):
        raise errors[0]
    return pd.DataFrame(
        [row for rows in each for row in rows], columns=["gene", *GeneResult._fields]
    )


def _rows(analysis: Analysis, job: _Job) -> list[tuple[Any, ...]]:
    index, name, gene = job
    if isinstance(gene, Exception):
        return [(name, *result) for result in analysis.refused(str(gene))]
    return [
        (name, *(GeneResult(str(test), reason=str(x)) if isinstance(x, ValueError) else x))
        for test, x in zip(analysis.tests, analysis(gene, index), strict=True)
    ]


def _described(
    genes: Any, positions: Iterable[ArrayLike] | None, length: int | None
) -> Iterator[Gene]:
    named = genes.items() if isinstance(genes, Mapping | pd.Series) else zip(repeat(None), genes)
    labelled = isinstance(genes, Mapping | pd.Series)
    by_name: Any = positions if labelled and isinstance(positions, Mapping | pd.Series) else None
    if isinstance(positions, Mapping) and not labelled:
        raise ValueError("positions can be a dictionary only if genes is one too")
    places: Iterator[Any] = repeat(None) if positions is None else iter(positions)
    for name, given in named:
        gene = given if isinstance(given, Gene) else Gene(given)
        place = next(places, _END) if by_name is None else by_name.get(name)
        if place is _END:
            raise ValueError("positions must have an entry for each gene, but it ran out")
        yield Gene(
            gene.genotypes,
            positions=place if gene.positions is None else gene.positions,
            region_length=length if gene.region_length is None else gene.region_length,
            weights=gene.weights,
            name=gene.name if name is None else name,
        )


def _require_positions(analysis: Analysis, gene: Gene) -> None:
    for test in analysis.tests:
        if test.uses_positions and gene.positions is None:
            raise ValueError(f"{test} needs the variants' positions")
