"""The sixteen genes in fixtures/genes, whose README says where each value comes from."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import rarestrat as rs
from rarestrat.association.genes.carriers import read_gene
from rarestrat.association.genes.null_model import NullModel
from rarestrat.association.genes.scores import Scores

PERMUTED = {
    "cast": "cast",
    "sum": "sum",
    "sum:control_maf": "wsum_mafctrl",
    "sum:maf": "wsum_maftot",
    "sum:beta": "wsum_betamaftot",
    "asum": "asum",
    "kbac": "kbac_two_sided",
    "doestrare": "doestrare",
}
WEIGHTS = {"flat": "flat", "beta": "beta", "maftot": "maf"}


@dataclass(repr=False)
class Reference:
    name: str
    genotypes: np.ndarray
    status: np.ndarray
    covariates: np.ndarray | None
    positions: np.ndarray
    length: int
    expected: dict

    def __repr__(self):
        return self.name

    def run(self, tests, method="auto", **options):
        gene = rs.Gene(self.genotypes, positions=self.positions, region_length=self.length)
        table = rs.gene_tests(
            [gene], self.status, tests, method, covariates=self.covariates, **options
        )
        return table.set_index("test")


def _load(path):
    data = json.loads(path.read_text())
    genotypes = np.zeros((data["n_individuals"], len(data["positions"])))
    for variant, carriers in enumerate(data["carriers"]):
        for person, dosage in carriers:
            genotypes[person, variant] = dosage
    covariates = data["covariates"] and np.array(data["covariates"])
    described = (np.array(data["positions"]), data["region_length"], data["expected"])
    return Reference(path.stem, genotypes, np.array(data["phenotype"]), covariates, *described)


GENES = {
    path.stem: _load(path) for path in sorted(Path(__file__).parent.glob("fixtures/genes/*.json"))
}
BINARY = [gene for gene in GENES.values() if "sum" in gene.expected]


def scores_of(gene):
    null = NullModel(gene.status, gene.covariates)
    described = rs.Gene(gene.genotypes, positions=gene.positions, region_length=gene.length)
    return Scores(read_gene(described, null, 0.5), null)
