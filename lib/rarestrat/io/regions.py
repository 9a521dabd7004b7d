"""Regions to test, from a BED file."""

from pathlib import Path

import pandas as pd

from rarestrat.io import text
from rarestrat.io.genotypes import chromosome_name


def read_regions(path: str | Path) -> pd.DataFrame:
    """`name`, `chromosome`, `start` and `end`. A region holds positions start + 1 to end.

    Rows that share a name, such as a gene's exons, are tested together.
    """
    path = text.existing(path)
    regions: list[tuple[str, str, int, int]] = []
    for line, row in text.read_rows(path)[0].items():
        is_region = len(row) >= 3 and row[1].isdecimal() and row[2].isdecimal()
        is_title = not regions and not any(cell.isdecimal() for cell in row[1:2])
        if row[0].startswith(("#", "track", "browser")) or (is_title and not is_region):
            continue
        if not is_region or int(row[1]) >= int(row[2]):
            raise ValueError(
                f"{path}, line {line}: a region must be a chromosome, a whole start and a larger "
                f"whole end; got {' '.join(row[:3])!r}"
            )
        chromosome, start, end = chromosome_name(row[0]), int(row[1]), int(row[2])
        name = row[3] if row[3:] and row[3] not in ("", ".") else f"{chromosome}:{start + 1}-{end}"
        regions.append((name, chromosome, start, end))
    if not regions:
        raise ValueError(f"{path} has no regions; each row needs a chromosome, a start and an end")
    return pd.DataFrame(regions, columns=["name", "chromosome", "start", "end"])
