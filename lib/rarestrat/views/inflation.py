"""Mathieson & McVean's Figure 1, for any number of risk maps."""

from string import ascii_lowercase

from matplotlib.figure import Figure

from rarestrat.views.panels import class_curves, inflation_panel, qq_panel, risk_inset
from rarestrat.views.sheet import Sheet, Tables, grid_box, hold_y


def plot_inflation(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """A column for each risk map: QQ curves above, inflation by frequency below.

    `tables` holds "qq" (`Inflation.qq`), "inflation" (`Inflation.curves`) and "risk"
    (`risk_table`). The grey band is the 95% range of a million independent null tests.
    """
    sheet = sheet or Sheet()
    maps = tables["risk"].groupby("risk", sort=False)
    width = 4.3 if len(maps) <= 2 else 3.3
    sheet.begin(width * len(maps), 6.2)
    qq, inflation = tables["qq"], tables["inflation"]
    uppers, lowers = [], []
    for column, (name, cells) in enumerate(maps):
        box = grid_box(0, column, rows=2, width=width)
        upper = qq_panel(sheet, ("qq", column), box, tests=10**6)
        class_curves(upper, qq[qq["risk"] == name], "expected", "observed")
        upper.title(ascii_lowercase[column], str(name))
        risk_inset(sheet, ("risk", column), box, cells)

        box = grid_box(1, column, rows=2, width=width)
        rows = inflation[inflation["risk"] == name]
        lower = inflation_panel(sheet, ("inflation", column), box, rows)
        lower.title(ascii_lowercase[len(maps) + column], str(name))
        uppers.append(upper)
        lowers.append(lower)
    hold_y(uppers, 0, 12)
    hold_y(lowers, -0.2, 3.8)
    uppers[0].legend(loc="lower right")
    lowers[0].legend(loc="upper left")
    return sheet.figure
