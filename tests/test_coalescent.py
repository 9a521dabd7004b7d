"""The sampler against theory, msprime and the authors' simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rarestrat as rs
from peers import adjacency, msprime_genealogies
from rarestrat.checks.lookup import reference
from rarestrat.simulate import coalescent, genealogies

UNEVEN = [[9, 0, 1], [0, 0, 0], [2, 0, 4]]


def z_score(ours, theirs):
    variance = ours.var(axis=0) / len(ours) + theirs.var(axis=0) / len(theirs)
    return (ours.mean(axis=0) - theirs.mean(axis=0)) / np.sqrt(variance)


def exact_pair_moments(size, migration):
    """Mean and mean square of the coalescence time from each pair of demes."""
    moves = adjacency(size) * migration / 2
    walk = moves - np.diag(moves.sum(axis=1))
    same = np.eye(size**2)
    generator = np.kron(walk, same) + np.kron(same, walk) - np.diag(same.ravel())
    mean = np.linalg.solve(-generator, np.ones(size**4))
    square = np.linalg.solve(-generator, 2 * mean)
    return mean.reshape(same.shape), square.reshape(same.shape)


def all_arrays(trees, workers=None):
    chunks = list(trees.map(lambda chunk: chunk, workers))
    return [np.concatenate([getattr(c, name) for c in chunks]) for name in ("children", "times")]


@pytest.mark.parametrize("migration", [0.01, 1, 40])
@pytest.mark.parametrize("demes", [(0, 0), (4, 4), (0, 1), (0, 8), (1, 4)])
def test_pairs_coalesce_at_the_exact_times(migration, demes):
    counts = np.bincount(demes, minlength=9).reshape(3, 3)
    times = rs.Lattice(3, counts, migration).genealogies(40_000, seed=1).tmrca
    for power, exact in enumerate(exact_pair_moments(3, migration), start=1):
        assert abs(np.mean(times**power) - exact[demes]) < 4 * stats.sem(times**power)


@pytest.mark.parametrize("migration", [0.05, 20])
def test_every_pair_within_a_crowded_sample_coalesces_at_the_exact_time(migration):
    lattice = rs.Lattice(3, UNEVEN, migration)
    n, count = lattice.n_individuals, 6000
    children, times = all_arrays(lattice.genealogies(count, seed=2))
    below = np.zeros((count, 2 * n - 1, n))
    below[:, :n] = np.eye(n)
    pair_time, tree = np.zeros((count, n, n)), np.arange(count)
    for merger in range(n - 1):
        left, right = (below[tree, children[:, merger, side]] for side in (0, 1))
        below[:, n + merger] = left + right
        pair_time += times[:, merger, None, None] * left[:, :, None] * right[:, None, :]
    i, j = np.triu_indices(n, 1)
    pair_time = pair_time[:, i, j] + pair_time[:, j, i]
    exact = exact_pair_moments(3, migration)[0][lattice.demes[i], lattice.demes[j]]
    assert np.abs((pair_time.mean(axis=0) - exact) / stats.sem(pair_time)).max() < 4.5


def test_one_deme_is_kingmans_coalescent():
    _, times = all_arrays(rs.Lattice(1, 30, 5).genealogies(4000, seed=3))
    lineages = np.arange(30, 1, -1)
    scaled_waits = np.diff(times, prepend=0) * lineages * (lineages - 1) / 2
    assert stats.kstest(scaled_waits.ravel(), "expon").pvalue > 1e-3


@pytest.mark.parametrize("shape", [1, 8, 9, 5000])
def test_a_run_of_ticks_lasts_a_gamma_time(shape):
    states = np.random.default_rng(4).integers(2**64, size=50_000, dtype=np.uint64)
    draws = [coalescent._gamma(shape, state) for state in states]
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    "lattice", [rs.Lattice(4, 2, 0.01), rs.Lattice(4, 1, 10), rs.Lattice(3, UNEVEN, 0.3)]
)
def test_frequency_spectrum_and_tmrca_match_msprime(lattice):
    def summary(ts):
        spectrum = ts.allele_frequency_spectrum(mode="branch", polarised=True)[1:-1]
        return np.r_[ts.max_root_time, spectrum]

    trees = lattice.genealogies(2000, seed=5)
    ours = np.array([summary(trees.to_tskit(index)) for index in range(len(trees))])
    theirs = np.array([summary(ts) for ts in msprime_genealogies(lattice, 2000, seed=5)])
    assert np.abs(z_score(ours, theirs)).max() < 4
    assert stats.ks_2samp(ours[:, 0], theirs[:, 0]).pvalue > 1e-3


@pytest.mark.parametrize(("migration", "count"), [("0.01", 20_000), ("10", 2000)])
def test_tmrca_matches_the_authors_simulator_and_would_not_at_half_the_migration(migration, count):
    expected = reference("lattice")["mean_tmrca"][migration]

    def errors(rate):
        times = rs.Lattice(20, 2, rate).genealogies(count, seed=6).tmrca
        spread = np.hypot(stats.sem(times), expected["standard_error"])
        return abs(times.mean() - expected["value"]) / spread

    assert errors(float(migration)) < 3.5
    if migration == "0.01":  # at M = 10 the time is set by the number of demes
        assert errors(float(migration) / 2) > 50


@st.composite
def lattices(draw):
    size = draw(st.integers(1, 4))
    counts = st.lists(st.integers(0, 12), min_size=size**2, max_size=size**2)
    per_deme = np.reshape(draw(counts.filter(lambda c: sum(c) >= 2)), (size, size))
    return rs.Lattice(size, per_deme, 10 ** draw(st.floats(-4, 2.5)))


@given(lattices(), st.integers(0, 2**70))
def test_any_genealogy_is_one_binary_tree_over_the_sample(lattice, seed):
    trees = lattice.genealogies(3, seed)
    ts = trees.to_tskit(2)
    tree = ts.first()
    assert tree.num_samples(tree.root) == lattice.n_individuals == ts.num_individuals
    assert {tree.num_children(node) for node in tree.nodes()} == {0, 2}
    assert tree.time(tree.root) == trees.tmrca[2]
    np.testing.assert_array_equal(ts.individuals_location, lattice.coordinates)
    np.testing.assert_array_equal(ts.nodes_population[ts.samples()], lattice.demes)


def test_workers_chunks_and_spare_seats_change_nothing(monkeypatch):
    lattice = rs.Lattice(3, UNEVEN, 30)
    expected = all_arrays(lattice.genealogies(50, seed=7), workers=1)
    monkeypatch.setattr(genealogies, "EVENTS_PER_CHUNK", 9000)
    monkeypatch.setattr(genealogies, "_SPARE_SEATS", 1)
    for ours, wanted in zip(all_arrays(lattice.genealogies(80, seed=7), 3), expected, strict=True):
        np.testing.assert_array_equal(ours[:50], wanted)


def test_seeds_differ_and_an_unseeded_collection_stays_itself():
    lattice = rs.Lattice(3)
    assert not set(lattice.genealogies(99, seed=1).tmrca) & set(lattice.genealogies(99, 2).tmrca)
    trees = lattice.genealogies(5)
    assert trees.to_tskit(4).max_root_time == trees.tmrca[4]


def test_genealogies_are_lazy_and_only_the_first_are_kept(monkeypatch):
    monkeypatch.setattr(genealogies, "KEPT_BYTES", 3 * 2**20)
    made = []
    sample = genealogies.sample_genealogies
    monkeypatch.setattr(
        genealogies, "sample_genealogies", lambda *a: made.append(a[1]) or sample(*a)
    )
    trees = rs.Lattice().genealogies(1000, seed=1)
    assert not made
    all_arrays(trees)
    first_pass = sorted(made)
    made.clear()
    all_arrays(trees)
    assert 0 < len(made) < len(first_pass)
    assert sorted(made) == first_pass[-len(made) :]
