"""Panels that many figures share: QQ axes, inflation by frequency, and maps."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray
from scipy import special

from rarestrat.frequency import BOUNDS
from rarestrat.views import style
from rarestrat.views.sheet import Box, Panel, Sheet

_MAF_TICKS = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]


def qq_panel(sheet: Sheet, key: Hashable, box: Box, tests: int) -> Panel:
    """Empty QQ axes, with the diagonal and the 95% range of `tests` independent null tests."""
    deepest = np.log10(tests)
    panel = sheet.panel(key, box, xlabel=style.EXPECTED, ylabel=style.OBSERVED, xlim=(0, deepest))
    ranks = np.geomspace(1, tests, 40)
    high, low = -np.log10(special.betaincinv(ranks, tests + 1 - ranks, [[0.025], [0.975]]))
    panel.band(-np.log10(ranks / tests), low, high, style.NULL)
    panel.line([0, deepest], [0, deepest], color=style.NULL, linewidth=1, linestyle="--")
    return panel


def null_line(panel: Panel, y: float) -> None:
    """What there would be without structure."""
    panel.line(panel.axes.get_xlim(), [y, y], color=style.NULL, linewidth=1, linestyle="--")


def whiskers(
    panel: Panel,
    places: ArrayLike,
    rows: pd.DataFrame,
    estimate: str,
    colour: str,
    across: bool = False,
    **look: Any,
) -> None:
    """Separate estimates, each with its interval, upright or `across`. They can be pinned."""
    limits = rows[["low", "high"]].assign(gap=np.nan).to_numpy(float).ravel()
    turn = -1 if across else 1
    panel.line(*(np.repeat(places, 3), limits)[::turn], color=colour, linewidth=1)
    look = {"marker": "o", "markersize": 3.2, "linestyle": "", **look}
    panel.curves.append(panel.line(*(places, rows[estimate])[::turn], color=colour, **look))


def class_curves(panel: Panel, table: pd.DataFrame, x: str, y: str, **look: Any) -> None:
    """A curve for each frequency class, in its own colour."""
    bounds = BOUNDS
    if "max_frequency" in table:
        bounds = tuple(table.groupby("frequency_class")["max_frequency"].max()[["rare", "low"]])
    labels = style.class_labels(bounds)
    for name, rows in table.groupby("frequency_class", sort=False):
        panel.curve(rows, x, y, style.CLASS_COLOURS[name], label=labels[name], **look)


def ordered_curves(
    panel: Panel, table: pd.DataFrame, by: str, x: str, y: str, label: Callable[[Any], str]
) -> None:
    """A curve for each value of a quantity, the darkest for the highest."""
    groups = list(table.groupby(by))
    for colour, (value, rows) in zip(style.ordered_colours(len(groups)), groups, strict=True):
        panel.curve(rows, x, y, colour, label=label(value))


def inflation_panel(sheet: Sheet, key: Hashable, box: Box, table: pd.DataFrame) -> Panel:
    """Inflation against minor allele frequency, with a curve for each significance level."""
    panel = sheet.panel(
        key,
        box,
        xscale="log",
        xticks=_MAF_TICKS,
        xticklabels=[f"{100 * tick:g}%" for tick in _MAF_TICKS],
        xlim=(_MAF_TICKS[0], _MAF_TICKS[-1]),
        xlabel="Minor allele frequency",
        ylabel="Observed − expected −log₁₀ P",
    )
    null_line(panel, 0)
    ordered_curves(panel, table, "expected", "maf", "inflation", lambda x: f"P = {10.0**-x:g}")
    return panel


def map_panel(sheet: Sheet, key: Hashable, box: Box, cells: NDArray[Any], **look: Any) -> Panel:
    """A framed map of the lattice, with i across and j up."""
    panel = sheet.panel(key, box, xlim=(0, 1), ylim=(0, 1))
    panel.axes.set_axis_off()
    _image(panel, cells.T, (0, 1, 0, 1), **look)
    _frame(panel, 0, 1)
    return panel


def risk_inset(sheet: Sheet, key: Hashable, parent: Box, cells: pd.DataFrame) -> None:
    """A risk map and its scale, in the top left corner of a panel."""
    side = 0.72
    box = (parent[0] + 0.1, parent[1] + parent[3] - side - 0.06, side, side)
    values = as_map(cells, "value")
    lowest, highest = min(values.min(), 0), max(values.max(), 0)
    limits = (lowest, highest if highest > lowest else 1)
    scale: dict[str, Any] = {"cmap": style.RISK_COLOURMAP, "limits": limits}
    panel = map_panel(sheet, key, box, values, **scale)
    _image(panel, np.linspace(lowest, highest, 32)[:, None], (1.08, 1.18, 0, 1), **scale)
    _frame(panel, 1.08, 0.1)
    panel.text(1.24, 1, f"{highest:.2g} SD", size=8, va="top")
    panel.text(1.24, 0, f"{lowest:.2g}", size=8, va="bottom")


def as_map(cells: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """A table with a row for each cell (i, j), as an array."""
    values = np.zeros((cells["i"].max() + 1, cells["j"].max() + 1))
    values[cells["i"], cells["j"]] = cells[column]
    return values


def _image(
    panel: Panel, values: NDArray[Any], extent: Box, cmap: Any, limits: tuple[float, float]
) -> None:
    image = AxesImage(panel.axes, cmap=cmap, origin="lower", interpolation="nearest", extent=extent)
    image.set_data(values)
    image.set_clim(*limits)
    image.set_clip_on(False)
    panel.add(panel.axes.add_image(image))


def _frame(panel: Panel, left: float, width: float) -> None:
    look: dict[str, Any] = {"fill": False, "linewidth": 0.6, "clip_on": False}
    panel.add(panel.axes.add_artist(Rectangle((left, 0), width, 1, color=style.INK, **look)))
