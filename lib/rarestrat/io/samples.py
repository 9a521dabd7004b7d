"""The sample table: a row for each person, joined to the genotypes by ID."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat._status import recoded
from rarestrat.io import text

MAX_GROUPS = 100
_EARTH_KM = 6371
_USUAL = {  # the columns that are used without being asked for
    "id": [["iid"]],
    "group": [["group"], ["pop"], ["population"]],
    "trait": [["trait"], ["phenotype"], ["status"]],
    "coordinates": [["x", "y"], ["longitude", "latitude"], ["lon", "lat"]],
}
_STATUS_WORDS = (
    ("control", "case"),
    ("controls", "cases"),
    ("unaffected", "affected"),
    ("false", "true"),
    ("no", "yes"),
)


@dataclass(frozen=True, eq=False)
class People:
    """Those who are in both the table and the genotypes, in the order of their IDs."""

    ids: NDArray[np.object_]
    unmatched: pd.DataFrame
    columns: dict[str, str]  # what each role was read from, and how
    group: NDArray[np.object_] | None = None  # "" for none
    trait: NDArray[np.float64] | None = None
    covariates: NDArray[np.float64] | None = None
    coordinates: NDArray[np.float64] | None = None

    @property
    def is_binary(self) -> bool:
        return self.trait is not None and recoded(self.trait)[1]


def read_people(path: str | Path, genotyped: Sequence[str], asked: dict[str, list[str]]) -> People:
    """`asked` names the columns for the roles id, group, trait, covariates and coordinates."""
    path = text.existing(path)
    table = _table(path, [name for names in asked.values() for name in names])
    chosen = {role: _columns(table, role, names, path) for role, names in asked.items()}
    (key,) = chosen["id"] = chosen["id"] or [_id_column(table, genotyped)]
    if key in set(genotyped):
        raise ValueError(f"{path} needs a header row that names its columns; it starts at {key!r}")
    table, ids, unmatched = _joined(table, key, genotyped, path)
    columns = {role: ", ".join(names) for role, names in chosen.items() if names}
    used = {name for names in chosen.values() for name in names}
    if unused := [name for name in table if name not in used]:
        columns["not used"] = ", ".join(unused)

    def where(name: str) -> str:
        return f"{path}, column {name!r}"

    group = trait = covariates = coordinates = None
    for name in chosen["group"]:
        group = _labels(table[name]).to_numpy(object)
        if (count := len(set(group) - {""})) > MAX_GROUPS:
            raise ValueError(f"{where(name)} has {count:,} groups; the limit is {MAX_GROUPS}")
    for name in chosen["trait"]:
        trait, columns["trait's coding"] = _trait(table[name], where(name))
    if names := chosen["covariates"]:
        covariates = np.column_stack([_covariate(table[name], where(name)) for name in names])
    if names := chosen["coordinates"]:
        if len(names) != 2:
            raise ValueError(f"coordinates must name two columns; got {', '.join(names)}")
        axes = {_plain(name)[:3]: text.numbers(table[name], where(name)) for name in names}
        coordinates = np.column_stack([text.numbers(table[x], where(x)) for x in names])
        if axes.keys() == {"lon", "lat"}:
            coordinates = _projected(axes["lon"], axes["lat"], path)
            columns["coordinates"] += " (degrees, projected to km)"
    return People(ids, unmatched, columns, group, trait, covariates, coordinates)


def _id_column(table: pd.DataFrame, genotyped: Sequence[str]) -> str:
    """The first, unless it names no one and another is headed as IDs."""
    headed = [name for name in table if _plain(name) in ("id", "sample", "sample id")]
    return headed[0] if headed and not table.iloc[:, 0].isin(genotyped).any() else table.columns[0]


def _plain(name: str) -> str:
    return " ".join(name.lstrip("#").replace("_", " ").casefold().split())


def _table(path: Path, asked: list[str]) -> pd.DataFrame:
    """Text, indexed by line. Titles above the header, and empty columns, are passed over."""
    rows, separator = text.read_rows(path)
    if len(rows) < 2:
        raise ValueError(f"{path} must have a header row, and then a row for each person")
    filled = {line: sum(map(bool, row)) for line, row in rows.items()}
    usual, wanted = int(np.median(list(filled.values()))), set(map(_plain, asked))
    wide = [line for line in list(rows)[:100] if filled[line] >= max(usual - 1, min(usual, 2))]
    known = wanted | {name for each in _USUAL.values() for names in each for name in names}
    first = max(wide or rows, key=lambda line: len(known & set(map(_plain, rows[line]))))
    header, body = rows[first], {line: row for line, row in rows.items() if line > first}
    if {len(row) for row in body.values()} == {len(header) + 1} and usual > len(header):
        header = ["", *header]  # R leaves its row names without a heading
    for line, row in body.items():
        if any(row[len(header) :]) or (separator == text.SPACES and len(row) < len(header)):
            raise ValueError(
                f"{path}, line {line} has {len(row)} cells, but the header on line {first} has "
                f"{len(header)}"
            )
    cells = [(row + [""] * len(header))[: len(header)] for row in body.values()]
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    table = pd.DataFrame(cells, list(body), names, dtype=str)
    table = table[(table != header).any(axis=1)]  # as when tables are joined end to end
    return table.loc[:, (table != "").any().to_numpy() | np.array(header, bool)]


def _columns(table: pd.DataFrame, role: str, names: list[str], path: Path) -> list[str]:
    plain = [_plain(name) for name in table]
    usual = (each for each in _USUAL.get(role, []) if set(each) <= set(plain))
    found = []
    for name in names or next(usual, []):
        matches = [x for x in table if x == name] or [x for x in table if _plain(x) == _plain(name)]
        if len(matches) != 1:
            raise ValueError(
                f"{path} has {len(matches) or 'no'} columns named {name!r}; "
                f"its columns are {', '.join(map(repr, table))}"
            )
        found += matches
    return found


def _joined(
    table: pd.DataFrame, key: str, genotyped: Sequence[str], path: Path
) -> tuple[pd.DataFrame, NDArray[np.object_], pd.DataFrame]:
    listed, known = table[key], pd.Series(genotyped, dtype=str)
    if len(again := listed[listed.duplicated(keep=False) & (listed != "")]):
        lines = again.index[again == again.iloc[0]]
        raise ValueError(
            f"{path} has the duplicate ID {again.iloc[0]!r}, on lines {lines[0]} and {lines[1]} "
            f"of column {key!r}; if IDs are in another column, name it with --id"
        )
    folded = [each[each != ""].str.casefold() for each in (listed, known)]
    if all(each.is_unique for each in folded):  # then letter case tells no one apart
        listed = folded[0].map(dict(zip(folded[1], known, strict=True))).reindex(listed.index)
        listed = listed.fillna(table[key])
    ids = listed[listed.isin(known)].sort_values()
    if ids.empty:
        raise ValueError(
            f"no ID is in both files: column {key!r} of {path} has {listed[:3].tolist()}, and the "
            f"genotypes have {known[:3].tolist()}; if IDs are in another column, name it with --id"
        )
    alone = {"table": listed[~listed.isin(known)], "genotypes": known[~known.isin(listed)]}
    pairs = [(name, place) for place, names in alone.items() for name in sorted(names)]
    return (
        table.loc[ids.index],
        ids.to_numpy(object),
        pd.DataFrame(pairs, columns=["id", "only_in"]),
    )


def _labels(cells: pd.Series) -> pd.Series:
    """Spellings that differ only in letter case or spacing become the commonest of them."""
    given = text.present(cells).str.split().str.join(" ")
    usual = given.groupby(given.str.casefold()).transform(lambda each: each.mode().iloc[0])
    return usual.reindex(cells.index, fill_value="")


def _trait(cells: pd.Series, where: str) -> tuple[NDArray[np.float64], str]:
    words = text.present(cells[cells != "-9"]).str.casefold()
    if words.nunique() < 2:
        raise ValueError(f"{where} does not vary among the people with genotypes")
    for control, case in _STATUS_WORDS:
        if words.isin((control, case)).all():
            status = (words == case).astype(float).reindex(cells.index)
            return status.to_numpy(), f"{control} is a control and {case} is a case"
    values = text.numbers(cells, where).to_numpy()
    try:
        status, binary = recoded(values)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    if binary:
        case = np.nanmax(values)
        return status, f"{case - 1:g} is a control and {case:g} is a case; -9 is missing"
    if (values == -9).any() and (values[values != -9] <= -8).any():
        raise ValueError(
            f"{where}: -9 may be a value or a missing one; write a value as -9.0001, and leave a "
            "missing one empty"
        )
    return np.where(values == -9, np.nan, values), "quantitative; -9 is missing"


def _covariate(cells: pd.Series, where: str) -> NDArray[np.float64]:
    """Numbers, or else a column for each category."""
    if text.present(cells).str.fullmatch(r"[-−+.,\d]+").any():
        return text.numbers(cells, where).replace(-9, np.nan).to_numpy()
    labels = _labels(cells).to_numpy(str)[:, None]
    return np.where(labels == "", np.nan, labels == np.unique(labels))


def _projected(longitude: pd.Series, latitude: pd.Series, path: Path) -> NDArray[np.float64]:
    """The azimuthal equidistant projection about the people's centre."""
    if len(bad := latitude[(latitude.abs() > 90) | (longitude.abs() > 360)]):
        raise ValueError(f"{path}, line {bad.index[0]}: the longitude or latitude is not degrees")
    east, north = np.radians([longitude, latitude])
    points = np.column_stack([*(np.cos(north) * [np.cos(east), np.sin(east)]), np.sin(north)])
    centre = np.nansum(points, axis=0)
    flat = points @ np.linalg.svd([centre])[2][1:].T
    angle = np.arctan2(np.hypot(*flat.T), points @ centre / np.linalg.norm(centre))
    return _EARTH_KM * flat / np.sinc(angle / np.pi)[:, None]
