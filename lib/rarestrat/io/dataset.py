"""A user's cohort: genotypes and people, read and joined."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rarestrat import _validate
from rarestrat.io.blocks import Reader
from rarestrat.io.genotypes import open_files, read_genotypes
from rarestrat.io.samples import People, read_people

MAX_PEOPLE = 30_000  # an audit holds several matrices of people x people


@dataclass(frozen=True, eq=False)
class Dataset:
    genotypes: Any  # people x variants, sparse: copies of the minor allele, and NaN if missing
    variants: pd.DataFrame
    people: People
    dropped: dict[str, int]  # variants, by the reason
    files: list[str]


def read_cohort(
    genotypes: str | Path | Sequence[str | Path],
    samples: str | Path,
    *,
    id: str | None = None,
    group: str | None = None,
    trait: str | None = None,
    covariates: Sequence[str] = (),
    coordinates: Sequence[str] = (),
) -> Dataset:
    """Read VCF, BCF or PLINK files, for the people who are also in the table `samples`.

    The options name its columns. By default the ID is IID or else the first column, and columns
    with the usual names are used: group, pop or population; trait, phenotype or status; x and y,
    or longitude and latitude.
    """
    roles = {"id": id, "group": group, "trait": trait}
    readers, people = open_cohort(
        genotypes, samples, **roles, covariates=covariates, coordinates=coordinates
    )
    matrix, variants, dropped = read_genotypes(readers, list(people.ids))
    return Dataset(matrix, variants, people, dropped, [reader.path.name for reader in readers])


def open_cohort(genotypes: Any, samples: str | Path, **roles: Any) -> tuple[list[Reader], People]:
    """The quick part of `read_cohort`, which reads no genotype."""
    readers = open_files(_validate.listed("genotypes", genotypes))
    asked = {role: _validate.listed(role, names) if names else [] for role, names in roles.items()}
    people = read_people(samples, readers[0].ids, asked)
    name = "the number of people in both the table and the genotypes"
    _validate.whole_number(name, len(people.ids), 4, MAX_PEOPLE)
    return readers, people
