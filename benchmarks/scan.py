"""The scan against plink2 and GEMMA, which must be on PATH.

Their times are whole commands: reading a cached .bed file and writing a table. Ours are calls on
an array in memory that give a DataFrame. Everyone gets the same PCs or kinship, and all cores.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rarestrat as rs
from measure import Row, side_by_side
from peers import run_peer, write_covariates, write_plink


def rows() -> Iterator[Row]:
    grid = rs.Lattice()
    trait = rs.quantitative_trait(grid, rs.risk_map("sharp", height=2), seed=1)
    for count in (1000, 10_000):
        genotypes = 2 * grid.genealogies(count, seed=1).genotypes(10, seed=1)
        scores, kinship = rs.pca(genotypes, 10).scores, rs.kinship(genotypes)
        scan = partial(rs.association_scan, genotypes, trait)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_plink(folder / "in", genotypes, trait)
            write_covariates(folder / "pcs.tsv", scores)
            np.savetxt(folder / "kinship.txt", kinship, fmt="%.8g")
            glm = "plink2 --bfile in --glm hide-covar --covar"
            lmm = "gemma -bfile in -lmm 1 -maf 0 -k"
            for work, ours, theirs, rounds, target in (
                (
                    "Scan with 10 given PCs",
                    partial(scan, covariates=scores),
                    [f"{glm} pcs.tsv"],
                    21,
                    2,
                ),
                (
                    "PCA and scan",
                    partial(scan, "pca"),
                    ["plink2 --bfile in --pca 10 --out pca", f"{glm} pca.eigenvec"],
                    5,
                    None,
                ),
                (
                    "Mixed model, given kinship",
                    partial(scan, "mixed_model", kinship=kinship),
                    [f"{lmm} kinship.txt"],
                    3,
                    10,
                ),
            ):
                ours()
                fast, slow = side_by_side(
                    ours,
                    lambda f=folder, c=theirs: [run_peer(f, each) for each in c],
                    rounds=rounds,
                )
                peer = theirs[0].split()[0]
                detail = f"{1e3 * fast:,.0f} ms against {peer}'s {1e3 * slow:,.0f} ms"
                yield Row(f"{work}, 800 x {10 * count:,}", detail, slow / fast, at_least=target)
