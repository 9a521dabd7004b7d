"""PLINK 1 and PLINK 2 file sets, through pgenlib."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib
from numpy.typing import NDArray

from rarestrat.io.blocks import CALLS_PER_BLOCK, Site
from rarestrat.io.text import existing

FILE_SETS = ((".pgen", ".pvar", ".psam"), (".bed", ".bim", ".fam"))
_FAM = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO"]
_BIM = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]


class PlinkReader:
    """`path` is the .bed or .pgen file."""

    def __init__(self, path: Path) -> None:
        (suffixes,) = (each for each in FILE_SETS if each[0] == path.suffix)
        self.path, self._sites, people = (existing(path.with_suffix(x)) for x in suffixes)
        self.ids = _columns(people, _FAM, ["IID"])["IID"].tolist()
        with self._sites.open("rb") as lines:
            self.n_sites: int | None = sum(1 for x in lines if x.strip() and x[:1] != b"#")

    def blocks(self) -> Iterator[tuple[list[Site], NDArray[np.int8]]]:
        table = _columns(self._sites, _BIM, ["CHROM", "POS", "REF", "ALT"], "FILTER")
        if len(bad := table["POS"][~table["POS"].str.isdecimal()]):
            raise ValueError(f"{self._sites} has the position {bad.iloc[0]!r}")
        table["passed"] = table["FILTER"].isin(["PASS", "."]) if "FILTER" in table else True
        table["POS"], alts = table["POS"].astype(np.int64), table["ALT"].str.count(",") + 1
        offsets = np.r_[0, np.cumsum(alts.to_numpy() + 1)].astype(np.uintp)
        columns = [table[name].tolist() for name in ("CHROM", "POS", "REF", "ALT", "passed")]
        size = {"raw_sample_ct": len(self.ids), "variant_ct": len(table)}
        rows = max(CALLS_PER_BLOCK // len(self.ids), 1)
        try:
            with pgenlib.PgenReader(bytes(self.path), **size, allele_idx_offsets=offsets) as reader:
                for start in range(0, len(table), rows):
                    sites = list(
                        map(
                            Site,
                            *(column[start : start + rows] for column in columns),
                            strict=True,
                        )
                    )
                    calls = np.empty((len(sites), len(self.ids)), np.int8)
                    reader.read_range(start, start + len(sites), calls)
                    for row in np.flatnonzero(alts.to_numpy()[start : start + rows] > 1):
                        first, *others = sites[row].alt.split(",")
                        sites[row] = sites[row]._replace(alt=first)
                        more = np.empty((len(others), len(self.ids)), np.int8)
                        for allele, into in enumerate(more, 2):
                            reader.read(start + row, into, allele_idx=allele)
                        yield [sites[row]._replace(alt=alt) for alt in others], more
                    yield sites, calls
        except RuntimeError as error:
            raise ValueError(
                f"{self.path} is truncated, or does not go with its {len(table):,} variants and "
                f"{len(self.ids):,} people: {error}"
            ) from None


def _columns(path: Path, usual: list[str], needed: list[str], *optional: str) -> pd.DataFrame:
    """A table whose header, if it has one, is the last line that starts with #."""
    with path.open(errors="replace") as lines:
        above = list(takewhile(lambda line: line.startswith("#"), lines))
    names = above[-1][1:].split() if above else usual
    layout = {"sep": r"\s+", "header": None, "skiprows": len(above), "quoting": 3}
    wanted = [name for name in names if name in (*needed, *optional, names[-1])]
    try:
        table = pd.read_csv(path, **layout, names=names, usecols=wanted, dtype=str, na_filter=False)
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    if table.empty or set(needed) - set(names) or (table == "").any(axis=None):
        raise ValueError(f"{path} is truncated, or lacks one of the columns {', '.join(names)}")
    return table
