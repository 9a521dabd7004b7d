"""VCF and BCF files, through cyvcf2."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from rarestrat._compile import compiled
from rarestrat.io.blocks import CALLS_PER_BLOCK, Site

# The empty block that ends a whole BGZF file (SAM specification, 4.1.2).
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_NO_ALLELE, _HAPLOID = -1, -2
_MISSING = 3
_SILENT, _ERRORS = 0, 1  # htslib's log levels


class VcfReader:
    n_sites: int | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        _require_whole(path)
        opened = self._opened()
        self.ids = list(opened.samples)
        opened.close()
        if not self.ids:
            raise ValueError(f"{path} lists sites, but no people")

    def blocks(self) -> Iterator[tuple[list[Site], NDArray[np.int8]]]:
        rows, opened = max(CALLS_PER_BLOCK // len(self.ids), 1), self._opened()
        sites: list[Site] = []
        calls, place = np.empty((rows, len(self.ids)), np.int8), None
        try:
            for record in opened:
                place, alts = (record.CHROM, record.POS), record.ALT or ["."]
                alleles = _alleles(record)
                for number, alt in enumerate(alts, 1):
                    if _count(alleles, number, calls[len(sites)]) > len(alts):
                        raise ValueError("a call names an allele that ALT does not list")
                    sites.append(Site(*place, record.REF, alt, record.FILTER is None))
                    if len(sites) == rows:
                        yield sites, calls
                        sites = []
        except Exception as error:  # cyvcf2 raises nothing narrower
            near = "its first variant" if place is None else "{}:{}".format(*place)
            cause = error if isinstance(error, ValueError) else "it is truncated or damaged"
            raise ValueError(f"{self.path} cannot be read beyond {near}: {cause}") from None
        finally:
            opened.close()
        yield sites, calls[: len(sites)]

    def _opened(self) -> Any:
        """htslib gives its reasons only on standard error."""
        with tempfile.TemporaryFile() as log:
            standard_error = os.dup(2)
            os.dup2(log.fileno(), 2)
            cyvcf2.cyvcf2.set_htslib_log_level(_ERRORS)
            try:
                return cyvcf2.VCF(str(self.path.resolve()), gts012=True, strict_gt=True)
            except Exception:
                log.seek(0)
                cause = re.sub(r"\[.*?\] ", "", log.readline().decode(errors="replace")).strip()
                raise ValueError(
                    f"{self.path} cannot be read as VCF or BCF: {cause or 'it has no VCF header'}"
                ) from None
            finally:
                cyvcf2.cyvcf2.set_htslib_log_level(_SILENT)
                os.dup2(standard_error, 2)
                os.close(standard_error)


def _alleles(record: Any) -> NDArray[np.int16]:
    """People x their one or two alleles, and then a column for phase."""
    if "GT" not in record.FORMAT:
        raise ValueError("it has no GT field, and dosages are not read")
    alleles = record.genotype.array()
    if alleles.shape[1] > 3:
        raise ValueError("a call has more than two alleles")
    return alleles


@compiled
def _count(alleles: NDArray[np.int16], alt: int, copies: NDArray[np.int8]) -> int:
    """Fill in `copies`, and return the highest allele. A haploid call is homozygous."""
    highest, last = 0, alleles.shape[1] - 2
    for person in range(len(copies)):
        first, second = alleles[person, 0], alleles[person, last]
        second = first if second == _HAPLOID else second
        missing = min(first, second) <= _NO_ALLELE
        copies[person] = _MISSING if missing else (first == alt) + (second == alt)
        highest = max(highest, first, second)
    return highest


def _require_whole(path: Path) -> None:
    """htslib reads a file that was cut between two blocks, or in its last call, as if whole."""
    with path.open("rb") as file:
        start = file.read(len(_BGZF_END))
        file.seek(max(path.stat().st_size - 4096, 0))
        end = file.read()
    if start[:4] == _BGZF_END[:4] and start[12:14] == b"BC" and not end.endswith(_BGZF_END):
        raise ValueError(f"{path} is truncated: it lacks the marker that ends a bgzip file")
    if start.startswith(b"##") and not re.search(rb"(\n|\t[\d.]+[/|][\d.]+(:\S*)?)\Z", end):
        raise ValueError(f"{path} is truncated: its last line is not complete")
