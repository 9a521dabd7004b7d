"""Mathieson & McVean's Figure 3, and the trade between inflation and power of their Figure S3."""

from string import ascii_lowercase

import pandas as pd
from matplotlib.figure import Figure

from rarestrat.views import style
from rarestrat.views.panels import class_curves, null_line, ordered_curves, qq_panel, risk_inset
from rarestrat.views.sheet import Panel, Sheet, Tables, grid_box, hold_y

_TESTS = 10_000


def plot_corrections(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """A column for each risk: `compare_corrections` above, and any `burden_inflation` below.

    The grey band is the 95% range of one study of 10,000 independent null tests.
    """
    sheet = sheet or Sheet()
    maps, rows = tables["risk"].groupby("risk", sort=False), 1 + ("burden" in tables)
    sheet.begin(4.3 * len(maps), 3.1 * rows)
    uppers, lowers = [], []
    for column, (name, cells) in enumerate(maps):
        box = grid_box(0, column, rows)
        uppers.append(qq_panel(sheet, ("qq", column), box, _TESTS))
        uppers[-1].title(ascii_lowercase[column], f"{name}: single variants")
        _correction_curves(uppers[-1], tables["qq"][tables["qq"]["risk"] == name])
        risk_inset(sheet, ("risk", column), box, cells)
        if "burden" in tables:
            lowers.append(qq_panel(sheet, ("burden", column), grid_box(1, column, rows), _TESTS))
            lowers[-1].title(ascii_lowercase[len(maps) + column], f"{name}: burden tests")
            genes = tables["burden"][tables["burden"]["risk"] == name]
            ordered_curves(lowers[-1], genes, "variants", "expected", "observed", str)
    hold_y(uppers + lowers, 0, 16)
    uppers[0].legend(loc="upper left", bbox_to_anchor=(0.39, 1.04), fontsize=8)
    if lowers:
        lowers[0].legend(loc="upper left", title="Variants in a gene")
    return sheet.figure


def plot_components(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """What more PCs remove and what they cost, from `compare_corrections` with one risk."""
    sheet = sheet or Sheet()
    sheet.begin(8.6, 6.2)
    qq, box = tables["qq"], grid_box(0, 0, 2)
    curves = qq_panel(sheet, "qq", box, _TESTS)
    curves.title("a", "QQ curves")
    _correction_curves(curves, qq[qq["n_pcs"] == 0])
    ordered_curves(curves, qq[qq["n_pcs"] > 0], "n_pcs", "expected", "observed", "{} PCs".format)
    risk_inset(sheet, "risk", box, tables["risk"])
    hold_y([curves], 0, 16)
    curves.legend(loc="upper left", bbox_to_anchor=(0.37, 1.04), fontsize=8)

    def by_pcs(letter: str, title: str, row: int, column: int, ylabel: str) -> Panel:
        limits = (-2, max(100, qq["n_pcs"].max()) + 2)
        settings = {"xlabel": "Number of PCs", "ylabel": ylabel, "xlim": limits}
        panel = sheet.panel(letter, grid_box(row, column, 2), **settings)
        panel.title(letter, title)
        return panel

    dots = {"marker": "o", "markersize": 3.5}
    inflation = by_pcs("b", "Inflation that is left", 0, 1, f"{style.OBSERVED} at P = 0.001")
    null_line(inflation, 3)
    at_level = qq[(qq["expected"] - 3).abs() < 0.05]
    inflation.curve(at_level, "n_pcs", "observed", style.CORRECTIONS["pca"][1], **dots)
    hold_y([inflation], 2, 8)
    kept = by_pcs("c", "Information that is left", 1, 0, "Share of genotype variance")
    power = by_pcs("d", "Power that is left", 1, 1, "Chance of finding a true effect")
    class_curves(kept, tables["information"], "n_pcs", "information", **dots)
    class_curves(power, tables["power"], "n_pcs", "power", **dots)
    hold_y([kept, power], 0, 1.02)
    power.legend(loc="upper right")
    return sheet.figure


def _correction_curves(panel: Panel, qq: pd.DataFrame) -> None:
    for (correction, n_pcs), rows in qq.groupby(["correction", "n_pcs"], sort=False):
        label, colour = style.CORRECTIONS[correction]
        label += f" ({n_pcs})" if n_pcs else ""
        panel.curve(rows, "expected", "observed", colour, label=label, linewidth=1.5)
