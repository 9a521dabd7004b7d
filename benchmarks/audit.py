"""Reading a cohort against the bare readers, and auditing it; plink2 must be on PATH."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cyvcf2
import numpy as np
import pgenlib

import cohort_files as files
import rarestrat as rs
from measure import Row, command, seconds, side_by_side
from peers import run_peer

PEOPLE = 5000
IDS, GROUPS = files.names(PEOPLE), np.arange(PEOPLE) % 5


def calls(variants: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(1)
    return (files.drifted(rng, GROUPS, 2000, 0.002, 0.9) for _ in range(variants // 2000))


def written(folder: Path, variants: int) -> tuple[Path, Path]:
    """Nine in ten variants are under 3%."""
    prefix = files.plink_2(
        folder / f"m{variants}", IDS, files.spread_out(variants), calls(variants)
    )
    trait = np.random.default_rng(1).normal(0.2 * (GROUPS == 0))
    return prefix, files.table(folder / "people.csv", IDS, group=GROUPS, trait=trait)


def bare_vcf(path: Path) -> None:
    for record in cyvcf2.VCF(str(path)):
        _ = record.CHROM, record.POS, record.REF, record.ALT, record.genotype.array()


def bare_pgen(prefix: Path) -> None:
    sites = pgenlib.PvarReader(bytes(prefix.with_suffix(".pvar")))
    into = np.empty(PEOPLE, np.int8)
    with pgenlib.PgenReader(bytes(prefix.with_suffix(".pgen"))) as reader:
        for k in range(reader.get_variant_ct()):
            _ = sites.get_variant_chrom(k), sites.get_variant_pos(k), sites.get_allele_code(k, 1)
            reader.read(k, into)


def reading(folder: Path) -> Iterator[Row]:
    prefix, table = written(folder, 50_000)
    vcf = files.vcf(folder / "x.vcf", IDS, files.spread_out(20_000), np.vstack([*calls(20_000)]))
    for name, path, bare in (
        (
            "bgzipped VCF, 20,000 variants",
            files.converted(vcf, folder / "x.vcf.gz", "wz"),
            bare_vcf,
        ),
        ("BCF, 20,000 variants", files.converted(vcf, folder / "x.bcf", "wb"), bare_vcf),
        ("PLINK 2, 50,000 variants", prefix, bare_pgen),
    ):
        ours, theirs = side_by_side(
            partial(rs.read_cohort, path, table), partial(bare, path), rounds=3
        )
        detail = f"{ours:.2f} s against the bare reader's {theirs:.2f} s"
        yield Row(f"Reading 5,000 people: {name}", detail, ours / theirs, at_most=1.5)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, times = Path(name), []
        yield from reading(folder)
        for variants in (50_000, 500_000):
            prefix, table = written(folder, variants)
            audit = ["audit", prefix, "--samples", table, "--out", folder / "out"]
            elapsed, peak = command(sys.executable, "-m", "rarestrat", *audit)
            times.append(elapsed)
        work = "Auditing 5,000 people x 500,000 variants, with groups and a trait"
        yield Row(work, "peak memory", peak, " MB", at_most=4000)
        detail = f"{times[1]:.0f} s against {times[0]:.0f} s for a tenth of the variants"
        yield Row(work, detail, times[1] / times[0], at_most=10)
        ours = seconds(lambda: rs.all_variant_pca(rs.read_cohort(prefix, table).genotypes, 10))
        theirs = seconds(
            lambda: run_peer(folder, f"plink2 --pfile {prefix.name} --mac 2 --pca 10 approx")
        )
        detail = f"{ours:.0f} s against {theirs:.0f} s for plink2 --pca approx"
        yield Row("Reading them, and ten PCs of all variants", detail, theirs / ours, at_least=1)
