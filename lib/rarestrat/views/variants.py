"""Mathieson & McVean's Figure 2: where variants live, and how they correlate with risk."""

from string import ascii_lowercase

import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from rarestrat.frequency import frequency_class
from rarestrat.views import style
from rarestrat.views.panels import as_map, class_curves, map_panel, risk_inset
from rarestrat.views.sheet import Box, Sheet, Tables, grid_box, hold_y

# Each enlargement of the right tail: the correlations, and the highest density, that it shows.
_ENLARGEMENTS = (((0.15, 0.6), 0.4), ((0.5, 1.0), 0.04))


def plot_variants(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """Maps of `example_variants` (table "examples") above the densities of `risk_correlations`."""
    sheet = sheet or Sheet()
    examples, maps = (
        tables["examples"].groupby("example"),
        tables["risk"].groupby("risk", sort=False),
    )
    width = 4.3 * len(maps)
    sheet.begin(width, 6.2)
    most, slot = tables["examples"]["carriers"].max(), width / len(examples)
    for column, (_, cells) in enumerate(examples):
        frequency, side = cells["frequency"].iloc[0], min(2.2, slot - 0.5)
        name = str(frequency_class(min(frequency, 1 - frequency)))
        colours = LinearSegmentedColormap.from_list(name, ["white", style.CLASS_COLOURS[name]])
        box = (column * slot + (slot - side) / 2 + 0.15, 3.62, side, side)
        look = {"cmap": colours, "limits": (0, most)}
        panel = map_panel(sheet, ("example", column), box, as_map(cells, "carriers"), **look)
        panel.title(ascii_lowercase[column], f"{name}, {frequency:.1%}")

    panels, density = [], tables["density"]
    for column, (name, cells) in enumerate(maps):
        box, rows = grid_box(0, column, rows=1, height=3.5), density[density["risk"] == name]
        labels = {"xlabel": "Correlation between genotype and risk", "ylabel": "Density"}
        panels.append(sheet.panel(("density", column), box, xlim=(-0.8, 1), **labels))
        panels[-1].title(ascii_lowercase[len(examples) + column], str(name))
        class_curves(panels[-1], rows, "correlation", "density", linewidth=1.4)
        risk_inset(sheet, ("risk", column), box, cells)
        hold_y(panels[-1:], 0, 5)
    _enlargements(sheet, box, rows)
    panels[0].legend(loc="upper right")
    return sheet.figure


def _enlargements(sheet: Sheet, parent: Box, rows: pd.DataFrame) -> None:
    left, bottom, width, height = parent
    for step, (span, top) in enumerate(_ENLARGEMENTS):
        box = (
            left + 0.66 * width,
            bottom + (0.18 + 0.44 * step) * height,
            0.34 * width,
            0.32 * height,
        )
        limits = {"xlim": span, "ylim": (0, top), "xticks": span, "yticks": (0, top)}
        panel = sheet.panel(("tail", step), box, **limits)
        panel.axes.tick_params(labelsize=7.5, length=2, pad=1.5)
        class_curves(
            panel, rows[rows["correlation"].between(*span)], "correlation", "density", linewidth=1.1
        )
        panel.text(1, 1, "tail" if step == 0 else "far tail", ha="right", va="top", size=8)
