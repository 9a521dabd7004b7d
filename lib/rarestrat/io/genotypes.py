"""Any number of genotype files, as one sparse matrix of minor alleles.

The result does not depend on the format, on how the files are split or ordered, or on which allele
is called REF.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from rarestrat import _parallel, _validate
from rarestrat._compile import compiled
from rarestrat.io.blocks import Reader, Site
from rarestrat.io.plink import FILE_SETS, PlinkReader
from rarestrat.io.text import existing
from rarestrat.io.vcf import VcfReader

MAX_VARIANTS = 50_000_000
MAX_ENTRIES = 2**31 - 1  # calls that are missing or hold a minor allele
_MISSING = 3
_NOT_AUTOSOMES = ("X", "Y", "XY", "PAR1", "PAR2", "M", "MT", "W", "Z")
_PLINK_CODES = ("23", "24", "25", "26")  # X, Y, XY and MT, in a species with no chromosome 27


def chromosome_name(name: str) -> str:
    return re.sub(r"^(CHR)?0*(?=.)", "", name.upper())


def open_files(paths: Iterable[str | Path]) -> list[Reader]:
    """A PLINK set goes by its prefix or by any of its files. Indexes are passed over."""
    mains = [
        _main_file(Path(x).expanduser()) for x in paths if Path(x).suffix not in (".tbi", ".csi")
    ]
    readers: list[Reader] = [
        PlinkReader(path) if path.suffix in (".bed", ".pgen") else VcfReader(path)
        for path in {path.resolve(): path for path in mains}.values()
    ]
    if not readers:
        raise ValueError("give at least one genotype file")
    for reader in readers:
        ((name, times),) = Counter(reader.ids).most_common(1)
        if times > 1:
            raise ValueError(f"{reader.path} has the duplicate ID {name!r}")
        if differing := sorted(set(reader.ids) ^ set(readers[0].ids)):
            raise ValueError(
                f"{reader.path} and {readers[0].path} disagree about their samples: "
                f"{len(differing):,} are in only one of them, such as {differing[:3]}"
            )
    sites = sum(reader.n_sites or 0 for reader in readers)
    _validate.whole_number("the number of variants", sites, 0, MAX_VARIANTS)
    return readers


def _main_file(path: Path) -> Path:
    for suffixes in FILE_SETS:
        if path.suffix in suffixes:
            return path.with_suffix(suffixes[0])
    prefixed = (path.with_name(path.name + suffixes[0]) for suffixes in FILE_SETS)
    return existing(next((x for x in prefixed if x.is_file() and not path.is_file()), path))


def read_genotypes(
    readers: Sequence[Reader], ids: Sequence[str]
) -> tuple[Any, pd.DataFrame, dict[str, int]]:
    """People x variants in genomic order, a table of those, and how many were dropped and why."""
    sites: list[Site] = []
    parts, files, entries = [], [], 0
    total = sum(reader.n_sites or 0 for reader in readers) or None
    with _parallel.progress(total=total, unit=" variants", desc="reading") as bar:
        for reader in readers:
            place = pd.Index(ids).get_indexer(reader.ids).astype(np.int32)
            first = len(sites)
            for some, calls in reader.blocks():
                parts.append(_minor_alleles(calls.view(np.uint8), place, len(ids)))
                sites += some
                entries += len(parts[-1][0])
                if len(sites) > MAX_VARIANTS or entries > MAX_ENTRIES:
                    raise ValueError(
                        f"{reader.path} passes the limit of {MAX_VARIANTS:,} variants or "
                        f"{MAX_ENTRIES:,} calls of minor alleles; thin the common variants"
                    )
                bar.update(len(some))
            if len(sites) == first:
                raise ValueError(f"{reader.path} has no variants")
            files.append(len(sites) - first)
    people, values, tallies = map(np.concatenate, zip(*parts, strict=True))
    del parts
    starts = np.r_[0, np.cumsum(tallies[:, 0])].astype(np.int32)
    matrix = scipy.sparse.csr_array((values, people, starts), (len(sites), len(ids)))
    table = pd.DataFrame(sites).assign(copies=tallies[:, 1], called=tallies[:, 2])
    table["file"] = np.repeat(np.arange(len(readers)), files)
    table = _in_genomic_order(table, tallies[:, 3] > 0, readers)
    table, dropped = _usable(table, len(ids))
    matrix = _turned(matrix[table.index], table)
    if (missing := matrix.data == _MISSING).any():
        matrix.data = np.where(missing, np.float32("nan"), matrix.data)
    table["maf"] = table["copies"] / (2 * table["called"])
    columns = ["chromosome", "position", "minor", "major", "maf", "called"]
    return matrix.T, table[columns].reset_index(drop=True), dropped


def _in_genomic_order(
    table: pd.DataFrame, counts_ref: NDArray[np.bool_], readers: Sequence[Reader]
) -> pd.DataFrame:
    names = {name: chromosome_name(name) for name in table["chromosome"].unique()}
    ranked = sorted(set(names.values()), key=lambda x: (not x.isdecimal(), x.zfill(20)))
    table["chromosome"] = pd.Categorical(table["chromosome"].map(names), ranked)
    minor, major = (
        np.where(counts_ref, *table[x].to_numpy(object).T) for x in (["ref", "alt"], ["alt", "ref"])
    )
    table["turned"] = (table["copies"] == table["called"]) & (minor < major)  # a tie at 50%
    table["minor"], table["major"] = np.where(table["turned"], [major, minor], [minor, major])
    key = ["chromosome", "position", "minor", "major"]
    placed = table[table["position"] > 0].drop_duplicates([*key, "file"])
    if len(twice := placed[placed.duplicated(key, keep=False)].sort_values(key)):
        one, other = (readers[number].path for number in twice["file"][:2])
        where = "{}:{}".format(*twice.iloc[0][key[:2]])
        raise ValueError(f"{one} and {other} both have the variant at {where}; give it only once")
    return table.sort_values(key, kind="stable")


def _usable(table: pd.DataFrame, people: int) -> tuple[pd.DataFrame, dict[str, int]]:
    names = table["chromosome"].cat.categories
    other = _NOT_AUTOSOMES + _PLINK_CODES * ("27" not in names)
    faults = {
        "on sex chromosomes or mitochondria": table["chromosome"].isin(other),
        "that failed the file's FILTER": ~table["passed"],
        "missing in more than half the people": 2 * table["called"] < people,
        "constant in the people analysed": table["copies"] == 0,
    }
    kept, dropped = pd.Series(True, table.index), {}
    for reason, fault in faults.items():
        dropped[reason] = int((kept & fault).sum())
        kept &= ~fault
    if not kept.any():
        counts = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
        raise ValueError(f"no variant is left to analyse: there are {counts}")
    return table[kept].copy(), dropped


def _turned(matrix: Any, table: pd.DataFrame) -> Any:
    """Count the other allele where they tie: both have as many entries, so it fits in place."""
    for row in np.flatnonzero(table["turned"]):
        own, calls = slice(*matrix.indptr[row : row + 2]), np.full(matrix.shape[1], 2, np.int8)
        calls[matrix.indices[own]] = np.array([2, 1, 0, _MISSING])[matrix.data[own]]
        matrix.indices[own], matrix.data[own] = np.flatnonzero(calls), calls[calls > 0]
    matrix.has_sorted_indices = False
    matrix.sort_indices()
    return matrix


@compiled
def _minor_alleles(
    calls: NDArray[np.uint8], place: NDArray[np.int32], people: int
) -> tuple[NDArray[np.int32], NDArray[np.int8], NDArray[np.int64]]:
    """Entries' people and values; and each variant's entries, copies, calls and if REF is minor."""
    size, n = calls.shape
    who, values = np.empty(size * people + 1, np.int32), np.empty(size * people + 1, np.int8)
    tallies, filled = np.zeros((size, 4), np.int64), 0
    wanted = (place >= 0).astype(np.uint8)
    for variant in range(size):
        row, first, copies, called = calls[variant], filled, np.int32(0), np.int32(0)
        for person in range(n):
            known = np.uint8(wanted[person] & (row[person] <= 2))
            copies, called = np.int32(copies + known * row[person]), np.int32(called + known)
        major = np.uint8(2 if copies > called else 0)
        for start in range(0, n, 64):
            run, differing = row[start : start + 64], np.uint8(0)
            for person in range(len(run)):
                differing = np.uint8(differing | (run[person] ^ major))
            for person in range(len(run) if differing else 0):
                call = run[person]
                who[filled] = place[start + person]
                values[filled] = _MISSING if call > 2 else abs(np.int8(call) - np.int8(major))
                filled += (call != major) & (wanted[start + person] > 0)
        minor = min(copies, 2 * called - copies)
        tallies[variant] = filled - first, minor, np.int64(called), np.int64(major)
    return who[:filled].copy(), values[:filled].copy(), tallies
