"""Building a pool against bare msprime, and analysing it against building it; one core."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import rarestrat as rs
from bare_msprime import bare_genes
from measure import Row, seconds, side_by_side
from rarestrat.experiments import pool, rejections, verdicts
from rarestrat.experiments.ancestry import spiked_components


def rows() -> Iterator[Row]:
    model, count = rs.TwoPopulations(0.01), pool.GENES_PER_CHUNK
    source = pool.Pool(model, 1)
    with threadpool_limits(1):
        chunk = pool.simulated(source, 0, count)
        ours, bare = side_by_side(
            partial(pool.simulated, source, 0, 20), lambda: list(bare_genes(model, 20, 1)), rounds=3
        )
        ours, bare = ours / 20, bare / 20
        detail = f"{1e3 * ours:.1f} ms a gene against msprime's {1e3 * bare:.0f} ms"
        yield Row("Building a pool", detail, ours / bare, at_most=1.25)

        rare, works = pool.rare_variants(chunk, model.people, rejections.PAPER_MAF, count), []
        for share in (0.25, 0.5, 0.75, 1):
            cohort, rng = rs.Cohort(external_share=share), np.random.default_rng(1)
            pcs = spiked_components(cohort.is_external, model.expected_fst, 43_000, 2, rng)
            trial = verdicts.Trial(cohort, None, rs.PAPER_TESTS, 0.05)
            adjustments = [rs.Adjustment(), rs.Adjustment(pcs), rs.Adjustment(pcs, urn=True)]
            for adjustment in adjustments[: 3 if share < 1 else 1]:
                works.append(partial(verdicts.counted, source, 0, rare, trial, adjustment))
        works[0]()  # compile
        each = sum(map(seconds, works)) / count
    for name, building in (("our pool", ours), ("bare msprime", bare)):
        detail = f"{1e3 * each:.0f} ms a gene against {1e3 * building:.0f} ms"
        work = f"15 tests in the 10 scenarios of Persyn et al.'s Figure 3, against {name}"
        yield Row(work, detail, each / building, at_most=1.5)
