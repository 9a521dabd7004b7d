"""A small simulated cohort, as the files that a user would bring."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from rarestrat import _seeds
from rarestrat.simulate.lattice import Lattice

_SIZE, _PER_DEME, _CHROMOSOMES, _VARIANTS = 10, 6, 20, 800


def example_cohort(folder: str | Path, seed: _seeds.Seed = 1) -> tuple[Path, Path]:
    """Write example.vcf.gz and example.csv, which must be new, and return their paths.

    They hold 600 people on a 10 x 10 lattice, in four regions. No variant affects the trait, but
    it is two standard deviations higher in four demes.
    """
    folder, seed = Path(folder).expanduser(), _seeds.fixed(seed)
    vcf, table = folder / "example.vcf.gz", folder / "example.csv"
    if existing := [path for path in (vcf, table) if path.exists()]:
        raise ValueError(f"{existing[0]} exists already, and is kept; choose another folder")
    grid = Lattice(_SIZE, 2 * _PER_DEME, migration=2)
    alleles = grid.genealogies(_CHROMOSOMES * _VARIANTS, seed).genotypes(1, seed)
    x, y = (grid.coordinates[::2] - grid.coordinates.min()).T
    noise = _seeds.stream(seed, "trait").standard_normal(len(x))
    people = pd.DataFrame({"id": [f"P{number:03}" for number in range(len(x))], "x": x, "y": y})
    people["group"] = np.where(y < 5, "south-", "north-") + np.where(x < 5, "west", "east")
    people["trait"] = noise + 2 * (np.isin(x, [2, 3]) & np.isin(y, [6, 7]))
    calls = np.array([b"\t0/0", b"\t0/1", b"\t1/1"])[alleles[::2] + alleles[1::2]].T
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={number + 1}>" for number in range(_CHROMOSOMES)),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(
            [
                *["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"],
                *people["id"],
            ]
        ),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(vcf, "wb", compresslevel=1) as file:
        file.write("\n".join([*header, ""]).encode())
        for number, row in enumerate(calls):
            chromosome, place = divmod(number, _VARIANTS)
            site = f"{chromosome + 1}\t{20_000 * place + 1}\t.\tA\tG\t.\t.\t.\tGT"
            file.write(site.encode() + row.tobytes() + b"\n")
    people.to_csv(table, index=False, float_format="%.4f")
    return vcf, table
