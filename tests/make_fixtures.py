"""Remake fixtures/scan_peers.npz with plink2 and GEMMA: python tests/make_fixtures.py

The stored copy is from PLINK v2.00a3.5 and GEMMA 0.98.5.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rarestrat as rs
from peers import run_peer, write_covariates, write_plink

FIXTURE = Path(__file__).parent / "fixtures/scan_peers.npz"
GROUPS = np.repeat(["west", "east"], [70, 130])


def with_holes(genotypes):
    return np.where(np.random.default_rng(1).random(genotypes.shape) < 0.05, np.nan, genotypes)


def cohort():
    """200 diploid people, two to a deme, and a trait with local risk and a covariate."""
    grid = rs.Lattice(size=10, per_deme=4, migration=0.1)
    haplotypes = grid.genealogies(300, seed=1).genotypes(2, seed=1, frequency=(0.01, 0.9))
    genotypes = haplotypes[0::2] + haplotypes[1::2]
    rng = np.random.default_rng(1)
    age = rng.normal(50, 10, 200).round(1)
    risk = grid.individual_risk(rs.risk_map("gaussian", 10, height=6))[::2]
    return genotypes, (risk + 0.03 * age + rng.normal(size=200)).round(4), age


def main():
    genotypes, trait, age = cohort()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def table(file, **options):
            return pd.read_csv(folder / file, sep="\t", **options)

        write_plink(folder / "in", genotypes, trait)
        run_peer(folder, "plink2 --bfile in --pca 5 --make-rel square --out pca")
        scores = table("pca.eigenvec").filter(like="PC").to_numpy()
        write_covariates(folder / "covariates.tsv", np.column_stack([age, scores]))
        options = "--glm hide-covar omit-ref --covar-variance-standardize"
        run_peer(folder, f"plink2 --bfile in --covar covariates.tsv {options} --out glm")
        np.savetxt(folder / "covariates.txt", np.column_stack([np.ones(200), age]))
        run_peer(folder, "gemma -bfile in -k pca.rel -c covariates.txt -lmm 4 -maf 0 -o lmm")
        groups = "".join(f"p{i} p{i} {name}\n" for i, name in enumerate(GROUPS))
        (folder / "groups.txt").write_text("#FID IID GROUP\n" + groups)
        write_plink(folder / "holed", with_holes(genotypes), trait)
        run_peer(folder, "plink2 --bfile holed --pheno groups.txt --fst GROUP method=wc --out wc")
        gemma = table("output/lmm.assoc.txt")
        np.savez_compressed(
            FIXTURE,
            genotypes=genotypes,
            trait=trait,
            age=age,
            plink_kinship_rows=table("pca.rel", header=None).to_numpy()[:5],
            plink_eigenvalues=np.loadtxt(folder / "pca.eigenval"),
            plink_scores=scores,
            plink_glm=table("glm.PHENO1.glm.linear")[["BETA", "SE", "P"]].to_numpy(),
            plink_fst=table("wc.fst.summary")["WC_FST"].to_numpy(),
            gemma=gemma[["beta", "se", "p_wald", "p_lrt"]].to_numpy(),
        )


if __name__ == "__main__":
    main()
