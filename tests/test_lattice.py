import numpy as np
import pytest

import rarestrat as rs


def test_individuals_are_in_row_major_order_and_skip_empty_demes():
    lattice = rs.Lattice(2, [[1, 2], [0, 1]])
    assert lattice.coordinates.tolist() == [[0, 0], [0, 1], [0, 1], [1, 1]]
    assert lattice.individual_risk([[10, 20], [30, 40]]).tolist() == [10, 20, 20, 40]


def test_a_lattice_keeps_its_own_copy_of_the_counts():
    counts = np.ones((2, 2), int)
    lattice = rs.Lattice(2, counts)
    counts[0, 0] = 9
    assert {lattice} == {rs.Lattice(2, [[1, 1], [1, 1]])}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"migration": 0}, "migration must be a number from 1e-06 to 1,000; got 0"),
        ({"migration": -1}, "migration .* got -1"),
        ({"migration": np.nan}, "migration .* got nan"),
        ({"migration": "0.01"}, "migration .* got '0.01'"),
        ({"migration": 500, "size": 200}, "migration .* to 100; got 500"),
        ({"size": 257}, "size must be a whole number from 1 to 256; got 257"),
        ({"size": 10**9}, "size .* 256"),
        ({"size": 2.5}, "size .* got 2.5"),
        ({"size": 1, "per_deme": 1}, "from 2 to 1,000,000 individuals; .* give 1"),
        ({"size": 2, "per_deme": np.zeros((2, 2))}, "individuals; .* give 0"),
        ({"size": 200, "per_deme": 1000}, "individuals; .* give 40,000,000"),
        ({"size": 2, "per_deme": [1, 2]}, r"2 x 2 array; got shape \(2,\)"),
        ({"size": 2, "per_deme": [[1, 2], [-1, 2]]}, "per_deme .* got -1"),
        ({"size": 2, "per_deme": [[1, 2], [0.5, 2]]}, "per_deme .* got 0.5"),
    ],
)
def test_a_bad_lattice_is_refused_with_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.Lattice(**arguments)


@pytest.mark.parametrize(
    ("count", "seed", "message"),
    [(0, 1, "genealogies .* got 0"), (10**9, 1, "100,000,000"), (5, -1, "seed .* got -1")],
)
def test_bad_genealogies_are_refused(count, seed, message):
    with pytest.raises(ValueError, match=message):
        rs.Lattice().genealogies(count, seed)
