"""Genes whose recent past is ours, and whose older past is msprime's, against msprime alone."""

import demes
import numpy as np
import pytest
from scipy import stats

import rarestrat as rs
from bare_msprime import bare_genes


def lopsided(migration=0.004, growth=1):
    """Unequal sizes and flows, and an unsampled deme that lineages can reach."""
    builder = demes.Builder()
    builder.add_deme("old", epochs=[{"start_size": 300}])
    for name, size in (("north", 8000), ("south", 2000)):
        epochs = [{"start_size": size, "end_size": size * growth}]
        builder.add_deme(name, ancestors=["old"], start_time=200, epochs=epochs)
    builder.add_migration(source="north", dest="south", rate=migration)
    builder.add_migration(source="old", dest="north", rate=0.001)
    return builder.resolve()


def model_of(graph, recombination_rate=5e-7):
    rates = {"mutation_rate": 1e-6, "recombination_rate": recombination_rate}
    return rs.TwoPopulations.from_demes(
        graph, "south", "north", people=60, gene_length=1000, **rates
    )


def summary(positions, derived):
    """The joint frequency spectrum, and how often near and far sites show a recombination."""
    first, second = derived.reshape(len(derived), 2, -1).sum(axis=2).T
    edges = [0, 1, 2, 6, 121]
    spectrum = np.histogram2d(first, second, [edges, edges])[0].ravel()[1:]
    both = derived.astype(float) @ derived.T
    crossed = (both > 0) & (both < both.diagonal()) & (both.diagonal()[:, None] > both.T)
    far = np.abs(positions[:, None] - positions) > 300
    young = (first + second < 20) & (first + second < 20)[:, None]
    return [*spectrum, *(np.sum(crossed & x) for x in (far, ~far, young))]


def z_scores(ours, theirs, count=1000):
    mine = [summary(*gene) for gene in ours.genes(count, seed=1)]
    bare = [
        summary(trees.sites_position, trees.genotype_matrix() > 0)
        for trees in bare_genes(theirs, count, seed=1)
    ]
    return np.abs(stats.ttest_ind(mine, bare).statistic)


@pytest.mark.parametrize("growth", [1, 5])
def test_frequencies_and_linkage_are_those_of_msprime(growth):
    model = model_of(lopsided(growth=growth))
    assert (model._recent_epoch[-1] > 190) == (growth == 1)
    assert z_scores(model, model).max() < 3.7


def test_that_comparison_sees_a_factor_of_two():
    model = model_of(lopsided())
    assert z_scores(model_of(lopsided(0.008)), model, 400).max() > 5
    assert z_scores(model_of(lopsided(), 2.5e-7), model, 400)[-3:].max() > 3.7


def test_the_first_genes_do_not_depend_on_how_many_follow():
    few, many = (list(model_of(lopsided()).genes(count, seed=3)) for count in (3, 12))
    assert all(np.array_equal(a.derived, b.derived) for a, b in zip(few, many, strict=False))
    assert all(
        gene.derived.any(axis=1).all() and not gene.derived.all(axis=1).any() for gene in many
    )
