"""The stored paper-scale tables, as results that an explorer can show at once."""

import math
from typing import Any

import pandas as pd

from rarestrat import _validate
from rarestrat.experiments.experiment import Experiment, Progress, Tables
from rarestrat.headless.catalogue import figure_notebooks
from rarestrat.headless.results import load_tables, read_record


class Stored:
    """The `table`s of these figures, if their runs had the `fixed` settings."""

    def __init__(self, table: str | list[str], *figures: str, **fixed: Any) -> None:
        self._names, self._fixed = _validate.listed("table", table), fixed
        records = {x.stored: read_record(x.stored) for x in figure_notebooks(figures)}
        self._runs = [
            (record["parameters"], load_tables(folder))
            for folder, record in records.items()
            if record
        ]

    def matching(self, **settings: Any) -> Experiment | None:
        """The first run that has every combination of these settings, or else None.

        A setting names a column, or else a parameter of the run. It is one value or a list.
        """
        wanted = {k: _validate.listed(k, v) for k, v in {**self._fixed, **settings}.items()}
        for parameters, tables in self._runs:
            found = {name: _rows(tables[name], parameters, wanted) for name in self._names}
            if all(len(rows) for rows in found.values()):
                return _at_once(found, parameters.get("genes") or parameters["panel_genes"])
        return None


def _rows(table: pd.DataFrame, parameters: dict[str, Any], wanted: dict[str, Any]) -> pd.DataFrame:
    columns = [name for name in wanted if name in table]
    rows = table[table[columns].isin(wanted).all(axis=1)]
    whole = len(rows.drop_duplicates(columns)) == math.prod(len(wanted[x]) for x in columns)
    same = all([parameters.get(name)] == wanted[name] for name in wanted.keys() - columns)
    return rows.assign(stored=True) if whole and same else rows[:0]


def _at_once(tables: Tables, genes: int) -> Experiment:
    progress = Progress(f"stored result of {genes:,} genes", 1, tables.copy, stored=True)
    return Experiment(lambda: iter([progress]))
