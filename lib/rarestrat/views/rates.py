"""How often each gene test rejects: Persyn et al.'s Figures 3, 4 and S2 to S4."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rarestrat.views import style
from rarestrat.views.panels import null_line, whiskers
from rarestrat.views.sheet import Panel, Sheet, Tables, hold_y

_NAMES: dict[str, Callable[[Any], str]] = {
    "migration": "m = {:g}".format,
    "external_share": "{:.0%} from B".format,
    "correction": lambda name: style.correction(name)[0],
    "n_pcs": lambda count: f"{count} PCs" if count else style.correction("none")[0],
    "sample_size": "{0:,} cases and {0:,} controls".format,
    "odds_ratio": "odds ratio {:g}".format,
}
_LEFT, _BELOW, _ABOVE = 0.62, 1.15, 0.42  # margins, in inches


def plot_rates(
    tables: Tables,
    sheet: Sheet | None = None,
    *,
    rows: str = "migration",
    columns: str = "external_share",
    series: str = "correction",
    alpha: float | None = 0.05,
) -> Figure:
    """Table "rates", with a panel for each value of two of its columns, and dots for a third.

    The grey band is the 95% range of a test whose level is `alpha`. For power, `alpha` is None.
    """
    sheet, table = sheet or Sheet(), tables["rates"]
    downs, acrosses, each = (
        table[name].unique().tolist() if name in table else [None]
        for name in (rows, columns, series)
    )
    width, height = max(8.6 / len(acrosses), 3.1), max(3.4 / len(downs), 1.85)
    sheet.begin(_LEFT + width * len(acrosses), _BELOW + _ABOVE + height * len(downs))
    tests = table["test"].unique().tolist()
    for row, down in enumerate(downs):
        panels = []
        for column, across in enumerate(acrosses):
            bottom = _BELOW + height * (len(downs) - 1 - row)
            panel = sheet.panel(
                (row, column),
                (_LEFT + width * column, bottom, width - 0.42, height - 0.36),
                xlim=(-0.6, len(tests) - 0.4),
                xticks=list(range(len(tests))) * (row == len(downs) - 1),
                xticklabels=tests * (row == len(downs) - 1),
                ylabel=("Power" if alpha is None else "Type I error") * (column == 0),
            )
            panel.axes.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
            panel.axes.tick_params("x", rotation=90, labelsize=8.5)
            place = {k: v for k, v in {rows: down, columns: across}.items() if v is not None}
            panel.title("", ", ".join(_named(*pair) for pair in place.items()), size=10)
            some = table[(table[list(place)] == pd.Series(place, dtype=object)).all(axis=1)]
            _backdrop(panel, len(tests), some["genes"].max(), alpha)
            _dots(panel, some, tests, series, each)
            panels.append(panel)
        hold_y(panels, 0, 1.02 if alpha is None else 2 * alpha, ceiling=1.02)
    place_of_legend = (0.05, 1 - 0.1 / sheet.figure.get_figheight())
    sheet.panels[0, 0].legend(
        loc="upper left",
        bbox_to_anchor=place_of_legend,
        bbox_transform=sheet.figure.transFigure,
        ncols=len(each) if len(each) not in (5, 6) else 3,
        borderaxespad=0,
        columnspacing=1,
        handletextpad=0.2,
    )
    return sheet.figure


def plot_power(tables: Tables, sheet: Sheet | None = None, **layout: str) -> Figure:
    """`plot_rates` for genes that have an effect."""
    return plot_rates(tables, sheet, alpha=None, **layout)


def _named(column: str, value: Any) -> str:
    return _NAMES[column](value) if column in _NAMES else f"{column} = {value}"


def _backdrop(panel: Panel, tests: int, genes: int, alpha: float | None) -> None:
    for odd in range(1, tests, 2):
        panel.band([odd - 0.5, odd + 0.5], [0, 0], [1.02, 1.02], "#CCCCCC")
    if alpha is not None:
        null_line(panel, alpha)
        if genes:
            margin = 1.96 * np.sqrt(alpha * (1 - alpha) / genes)
            panel.band([-1, tests], [alpha - margin] * 2, [alpha + margin] * 2, style.NULL)


def _dots(
    panel: Panel, table: pd.DataFrame, tests: list[str], series: str, each: list[Any]
) -> None:
    missing = []
    for order, (value, colour) in enumerate(zip(each, _colours(series, each), strict=True)):
        rows = table if value is None else table[table[series] == value]
        x = rows["test"].map(tests.index) + 0.8 * ((order + 0.5) / len(each) - 0.5)
        label = "" if value is None else _named(series, value)
        if len(rows) and not rows["genes"].any() and table["genes"].any():
            missing.append(label)
        if "stored" in table and not table["stored"].eq(True).all():
            label += " (stored)" if rows["stored"].eq(True).all() else " (fresh)"
        whiskers(panel, x, rows, "rate", colour, label=label, marker="osD^vP"[order % 6])
    if missing:
        panel.text(0.5, 0.1, "\n".join(["not identifiable:", *missing]), size=7, ha="center")


def _colours(series: str, values: list[Any]) -> list[str]:
    if series == "correction" or values == [None]:
        return [style.correction(name or "none")[1] for name in values]
    ordered = iter(style.ordered_colours(len(values) + 1)[1:])
    return [style.INK if (series, x) == ("n_pcs", 0) else next(ordered) for x in values]
