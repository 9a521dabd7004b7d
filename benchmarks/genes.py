"""The gene tests against R's SKAT, on one core each, from plain matrices of doubles.

Rscript, with the package SKAT, must be on PATH. R's time leaves out its null model; ours has it.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from os import environ
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import rarestrat as rs
from measure import Row, seconds, side_by_side
from random_genes import cohort, random_gene

R_SERVER = """
suppressMessages(library(SKAT))
n <- as.integer(commandArgs(TRUE)[1])
genes <- lapply(commandArgs(TRUE)[-1], function(f) matrix(readBin(f, "double", file.size(f)), n))
null <- SKAT_Null_Model(rep(1:0, each = n / 2) ~ 1, out_type = "D", Adjustment = FALSE)
input <- file("stdin", "r")
while (length(test <- readLines(input, 1))) {
  rho <- if (test == "skat") 0 else 0:10 / 10
  method <- if (test == "skat") "davies" else "optimal.adj"
  for (gene in genes) SKAT(gene, null, method = method, r.corr = rho)
  cat("done\\n")
  flush(stdout())
}
"""


class R:
    """One R session, so that its turns can alternate with ours."""

    def __init__(self, folder: Path, genes: list[rs.Gene]) -> None:
        (folder / "server.R").write_text(R_SERVER)
        files = [folder / f"{k}.bin" for k in range(len(genes))]
        for file, gene in zip(files, genes, strict=True):
            gene.genotypes.T.tofile(file)
        command = ["Rscript", folder / "server.R", str(len(genes[0].genotypes)), *files]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(
            command, env=environ | {"OPENBLAS_NUM_THREADS": "1"}, **pipes
        )

    def run(self, test: str) -> None:
        print(test, file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != "done\n":
            raise RuntimeError("R stopped")


def compared(people: int, variants: int, count: int, theirs: int, jobs: list[Any]) -> Iterator[Row]:
    status = cohort(people // 2, people // 2)
    genes = [random_gene(status, seed, variants=variants, dense=True) for seed in range(count)]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        r = R(Path(folder), genes[:theirs])
        for work, ours, test, target in jobs:
            works = (partial(ours, genes, status), partial(r.run, test))
            if variants < 100:
                side_by_side(*works, rounds=1)  # compile, on both sides
            fast, slow = side_by_side(*works, rounds=5 if variants < 100 else 1)
            fast, slow = 1e3 * fast / count, 1e3 * slow / theirs
            detail = f"{fast:.3g} ms a gene against {slow:,.0f} ms for R's {test}"
            yield Row(f"{work}, {people:,} x {variants}", detail, slow / fast, at_least=target)
        r.process.communicate()


def batch(tests: Any, method: str, genes: list[rs.Gene], status: Any, **options: Any) -> None:
    if isinstance(tests, str):  # one test, which needs no positions
        genes = [gene.genotypes for gene in genes]
    rs.gene_tests(genes, status, tests, method, seed=1, **{"workers": 1, **options})


def singly(test: str, genes: list[rs.Gene], status: Any) -> None:
    for gene in genes:
        rs.gene_test(gene.genotypes, status, test, "beta", method="asymptotic")


def rows() -> Iterator[Row]:
    skat, skat_o = (partial(batch, f"{test}:beta", "asymptotic") for test in ("skat", "skat_o"))
    paper = partial(batch, rs.PAPER_TESTS, "paper")
    usual = [
        ("Asymptotic SKAT in a batch", skat, "skat", 50),
        ("Asymptotic SKAT-O in a batch", skat_o, "skat_o", 100),
        ("Asymptotic SKAT, one call at a time", partial(singly, "skat"), "skat", 5),
        ("Asymptotic SKAT-O, one call at a time", partial(singly, "skat_o"), "skat_o", 20),
        ("All 15 tests by the paper's procedures", paper, "skat_o", 25),
        ("SKAT-O with the default P-value", partial(batch, "skat_o:beta", "auto"), "skat_o", None),
    ]
    yield from compared(2000, 31, 300, 10, usual)
    large = [("Asymptotic SKAT", skat, "skat", 20), ("Asymptotic SKAT-O", skat_o, "skat_o", 20)]
    yield from compared(20_000, 300, 6, 2, large)

    status = cohort(1000, 1000)
    genes = [random_gene(status, seed, dense=True) for seed in range(300)]
    covariates = np.random.default_rng(1).normal(size=(2000, 2)) + 0.3 * status[:, None]
    plain = partial(paper, genes, status)
    schemes = {
        name: partial(plain, covariates=covariates, scheme=name) for name in ("urn", "refit")
    }
    without, *times = side_by_side(plain, *schemes.values(), rounds=3)
    for name, time in zip(schemes, times, strict=True):
        detail = f"{1e3 * time / 300:.2f} ms a gene against {1e3 * without / 300:.2f} ms without"
        yield Row(f"All 15 tests with two covariates, {name}", detail, time / without, at_most=3)
    one, two = (seconds(partial(paper, genes * 20, status, workers=count)) for count in (1, 2))
    detail = f"{two:.1f} s against {one:.1f} s, with the processes' start"
    yield Row("All 15 tests on 6,000 genes, two cores against one", detail, one / two)
