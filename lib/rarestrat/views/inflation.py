"""Mathieson & McVean's Figure 1, for any number of risk maps."""

from string import ascii_lowercase

from matplotlib.figure import Figure

from rarestrat.views.panels import class_curves, inflation_panel, qq_panel, risk_inset
from rarestrat.views.sheet import Sheet, Tables, grid_box, hold_y


def plot_inflation(
    tables: Tables,
    sheet: Sheet | None = None,
    *,
    same_scale: bool = True,
    most_inflation: float = 3.8,
) -> Figure:
    """A column for each risk map: QQ curves above, inflation by frequency below.

    `tables` is as from `Inflation.tables`. The grey band is the 95% range of a million
    independent null tests. The axes leave room for `most_inflation`, and stretch beyond it.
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
    qq_limits = (0, round(6 + 1.6 * most_inflation))
    for panels, limits in ((uppers, qq_limits), (lowers, (-most_inflation / 19, most_inflation))):
        for together in [panels] if same_scale else [[panel] for panel in panels]:
            hold_y(together, *limits)
    uppers[0].legend(loc="lower right", borderaxespad=0, fontsize=8.5 if len(maps) <= 2 else 7.5)
    lowers[0].legend(loc="upper left", reverse=True)
    return sheet.figure
