from collections import Counter

import numpy as np
import pytest
from scipy import stats

import rarestrat as rs
from rarestrat.checks.lookup import reference
from rarestrat.simulate import genealogies


@pytest.mark.parametrize("frequency", [(0, 1), (1 / 9, 4 / 9)])
def test_mutations_fall_on_branches_in_proportion_to_their_length(frequency):
    trees = rs.Lattice(3, 1, 1.0).genealogies(2, seed=1)
    genotypes = trees.genotypes(20_000, seed=2, frequency=frequency)
    tree = trees.to_tskit(1).first()
    lengths = {
        tuple(sorted(tree.samples(node))): tree.branch_length(node)
        for node in tree.nodes()
        if node != tree.root and frequency[0] < tree.num_samples(node) / 9 <= frequency[1]
    }
    seen = Counter(tuple(np.flatnonzero(column)) for column in genotypes[:, 20_000:].T)
    assert set(seen) <= set(lengths)
    expected = 20_000 * np.array(list(lengths.values())) / sum(lengths.values())
    assert stats.chisquare([seen[carriers] for carriers in lengths], expected).pvalue > 1e-3


def test_the_frequency_classes_have_the_reference_shares():
    frequency = rs.Lattice().genealogies(10_000, seed=1).genotypes(5, seed=1).mean(axis=0)
    classes = rs.frequency_class(np.minimum(frequency, 1 - frequency))
    expected = reference("lattice")["share_of_variants"]
    for name in ("rare", "low", "common"):
        assert np.mean(classes == name) == pytest.approx(expected[name], abs=expected["tolerance"])


def test_classes_include_their_upper_edge():
    frequencies = np.array([0, 1, 32, 33, 80, 81]) / 800
    assert rs.frequency_class(frequencies).tolist() == ["", "rare", "rare", "low", "low", "common"]


def test_genotypes_do_not_depend_on_format_workers_or_chunks(monkeypatch):
    dense = rs.Lattice(5).genealogies(40, seed=1).genotypes(3, seed=2, workers=1)
    assert dense.shape == (50, 120)
    monkeypatch.setattr(genealogies, "EVENTS_PER_CHUNK", 2000)
    trees = rs.Lattice(5).genealogies(40, seed=1)
    np.testing.assert_array_equal(trees.genotypes(3, seed=2, workers=3), dense)
    np.testing.assert_array_equal(trees.genotypes(3, seed=2, sparse=True).toarray(), dense)
    assert (trees.genotypes(3, seed=3) != dense).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"loci": 0}, "loci .* at least 1"),
        ({"loci": 10**8}, "past the limit"),
        ({"frequency": (0, 0.01)}, "no variant among 9 individuals"),
        ({"frequency": (0.85, 0.9)}, "no branch"),
        ({"frequency": 0.04}, "a pair"),
    ],
)
def test_impossible_genotypes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.Lattice(3, 1).genealogies(100, seed=1).genotypes(**arguments)
