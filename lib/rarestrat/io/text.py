"""Small tables as people and spreadsheets save them."""

import csv
import io
import re
import zipfile
from collections import Counter
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

Rows = dict[int, list[str]]  # by line number

MAX_BYTES = 500 * 10**6
SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|")
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\ufeff]")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", ".", "-", "<na>")


def existing(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"{path} is {'a folder, not a file' if path.is_dir() else 'not found'}")
    return path


def read_rows(path: Path) -> tuple[Rows, str]:
    """The rows that are not empty, as trimmed text, and what separates their cells."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the {MAX_BYTES // 10**6} MB that a table may be")
    if path.suffix.lower() == ".xlsx":
        try:
            cells = pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="openpyxl")
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError(f"{path} is not an Excel workbook: {error}") from None
        return _filled(dict(enumerate(cells.to_numpy().tolist(), 1))), "\t"
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise ValueError(f"{path} is not text; save it as CSV in UTF-8, or as .xlsx")
    lines = io.StringIO(str(text), newline=None).readlines()
    separator = _separator([line for line in lines[:1000] if line.strip()])
    if separator == SPACES:
        lines = [line.strip().replace("\t", SPACES) for line in lines]
    reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True), {}
    try:
        for row in reader:
            rows[reader.line_num] = row
            if sum(cell.count("\n") for cell in row) > 10:
                raise csv.Error("a quotation mark before this is never closed")
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}") from None
    return _filled(rows), separator


def _filled(rows: Rows) -> Rows:
    trimmed = {
        line: [_UNPRINTABLE.sub("", cell).strip() for cell in row] for line, row in rows.items()
    }
    return {line: row for line, row in trimmed.items() if any(row)}


def _separator(lines: list[str]) -> str:
    """The one that splits most lines alike."""

    def agreement(separator: str) -> int:
        counts = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in lines)
        return max((times for count, times in counts.items() if count), default=0)

    best = max(_SEPARATORS, key=agreement)
    # Spaces between columns can go with decimal commas, which the header does not have.
    is_decimal = best == "," and not any(re.search(r"\D,|,\D", line) for line in lines)
    is_decimal = is_decimal and any(SPACES in line.strip() for line in lines)
    return best if 2 * agreement(best) > len(lines) and not is_decimal else SPACES


def present(cells: pd.Series) -> pd.Series:
    """The cells that do not stand for a missing value."""
    return cells[~cells.str.casefold().isin(_MISSING)]


def numbers(cells: pd.Series, where: str) -> pd.Series:
    """A column, indexed by line, as floats. Its decimal mark is a point, or else a comma."""
    given = present(cells).str.replace("−", "-")
    commas = given[given.str.contains(",")]
    if len(commas) and not given.str.contains(".", regex=False).any():
        if commas.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all():
            raise ValueError(
                f"{where}, line {commas.index[0]}: the comma in {commas.iloc[0]!r} may mark "
                "decimals or thousands; write a decimal point, and no thousands separator"
            )
        given = given.str.replace(",", ".")
    values = pd.to_numeric(given, errors="coerce").astype(float)
    if len(bad := values.index[~np.isfinite(values)]):
        raise ValueError(
            f"{where}, line {bad[0]}: {cells[bad[0]]!r} is not a plain number, such as -1234.5; "
            "leave a missing value empty"
        )
    return values.reindex(cells.index)
