"""What every genotype reader gives: blocks of variants, each allele on a row of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

CALLS_PER_BLOCK = 2_000_000


class Site(NamedTuple):
    chromosome: str
    position: int
    ref: str
    alt: str
    passed: bool  # its FILTER is PASS or empty


class Reader(Protocol):
    path: Path
    ids: list[str]
    n_sites: int | None  # if the file says so at once

    def blocks(self) -> Iterator[tuple[list[Site], NDArray[np.int8]]]:
        """Variants x people: copies of ALT, or any other number for a missing call."""
