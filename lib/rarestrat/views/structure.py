"""Measures of structure: Mathieson & McVean's Figures 4 and S5."""

from string import ascii_lowercase

import numpy as np
from matplotlib.figure import Figure

from rarestrat.views import style
from rarestrat.views.panels import class_curves, null_line
from rarestrat.views.sheet import Panel, Sheet, Tables, grid_box, hold_y

_LOWEST_SHARING = -2.0  # log10; no sharing at all is drawn here


def plot_sharing(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """A column for each migration rate of `spatial_structure`: allele sharing, and Moran's I."""
    sheet = sheet or Sheet()
    fst = tables["fst"].drop_duplicates("migration")
    sheet.begin(4.3 * len(fst), 6.2)
    sharing, moran = (
        tables[name].drop_duplicates(["migration", "frequency_class", "distance"])
        for name in ("sharing", "morans_i")
    )
    values = ["sharing", "low", "high"]
    sharing[values] = np.log10(sharing[values].clip(lower=10**_LOWEST_SHARING))
    common = {"xlabel": "Distance, in demes", "xlim": (0, max(sharing["distance"].max(), 1))}
    uppers, lowers = [], []
    for column, (migration, value) in enumerate(zip(fst["migration"], fst["fst"], strict=True)):
        ylabel = "log₁₀ excess allele sharing"
        uppers.append(sheet.panel((0, column), grid_box(0, column, 2), ylabel=ylabel, **common))
        uppers[-1].title(ascii_lowercase[column], f"M = {migration:.3g}, Fst = {value:.2g}")
        null_line(uppers[-1], 0)
        class_curves(uppers[-1], sharing[sharing["migration"] == migration], "distance", "sharing")
        lower = sheet.panel((1, column), grid_box(1, column, 2), ylabel="Moran's I", **common)
        lower.title(ascii_lowercase[len(fst) + column], f"M = {migration:.3g}")
        null_line(lower, 0)
        class_curves(lower, moran[moran["migration"] == migration], "distance", "morans_i")
        lowers.append(lower)
    hold_y(uppers, -1.5, 2.5)
    for lower in lowers:
        hold_y([lower], -0.015, 0.13)
    uppers[0].legend(loc="upper right")
    return sheet.figure


def plot_fst(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """F_ST by the number of groups and by the smaller group's share, from `fst_by_partition`.

    A partition's name starts with its series: "squares", "strips" or "split". Any other is
    marked with a dot, in the panel that it fits.
    """
    sheet = sheet or Sheet()
    sheet.begin(8.6, 3.4)
    table = tables["fst"]
    series = table["partition"].str.split().str[0]
    most, ylabel = max(table["groups"].max(), 4), "Fst"
    ticks = [tick for tick in (2, 4, 10, 25, 100, 400, 1600) if tick <= most]
    axis = {"xscale": "log", "xticks": ticks, "xticklabels": list(map(str, ticks))}
    settings = {"xlim": (1.8, 1.1 * most), "xlabel": "Number of subpopulations", "ylabel": ylabel}
    number = sheet.panel("number", grid_box(0, 0, 1, height=3.4), **axis, **settings)
    number.title("a", "Equal subpopulations")
    settings = {"xlim": (0, 0.52), "xlabel": "Share of the sample in the smaller", "ylabel": ylabel}
    size = sheet.panel("size", grid_box(0, 1, 1, height=3.4), **settings)
    size.title("b", "Two subpopulations")
    dots = {"marker": "o", "markersize": 3.5}
    for name, colour in zip(("squares", "strips"), style.ordered_colours(3)[:0:-1], strict=True):
        number.curve(table[series == name], "groups", "fst", colour, label=name, **dots)
    size.curve(table[series == "split"], "smallest_share", "fst", style.INK, **dots)
    for row in table[~series.isin(["squares", "strips", "split"])].itertuples():
        panel, x = (size, row.smallest_share) if row.groups == 2 else (number, row.groups)
        _mark(panel, x, row.fst, f"{row.partition}: {row.fst:.3g}")
    hold_y([number], 0, 0.13)
    hold_y([size], 0, 0.015)
    number.legend(loc="upper left")
    size.legend(loc="upper left")
    return sheet.figure


def _mark(panel: Panel, x: float, y: float, label: str) -> None:
    look = {"marker": "o", "markersize": 9, "markerfacecolor": "none", "markeredgewidth": 1.8}
    panel.curves.append(panel.line([x], [y], color="#DDAA33", linestyle="", label=label, **look))
