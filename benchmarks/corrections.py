"""The spatial correction against PCA, each from the genotypes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import rarestrat as rs
from measure import Row, side_by_side


def rows() -> Iterator[Row]:
    for name, grid, jitter in (
        ("800 people on the grid", rs.Lattice(), 0),
        ("800 people, each at a place of their own", rs.Lattice(), 0.3),
        ("8,000 people, each at a place of their own", rs.Lattice(per_deme=20), 0.3),
    ):
        genotypes = grid.genealogies(1000, seed=1).genotypes(10, seed=1)
        trait = rs.quantitative_trait(grid, rs.risk_map("sharp", height=2), seed=1)
        places = np.random.default_rng(1).normal(grid.coordinates, jitter)
        scan = partial(rs.association_scan, genotypes, trait, coordinates=places)
        spatial, pca = side_by_side(partial(scan, "spatial"), partial(scan, "pca"), rounds=3)
        detail = f"{1e3 * spatial:,.0f} ms against {1e3 * pca:,.0f} ms with PCA"
        yield Row(f"Spatial scan of 10,000 variants, {name}", detail, spatial / pca, at_most=3)
