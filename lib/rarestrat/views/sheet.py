"""A figure whose panels outlive their curves.

Building axes costs more than drawing them. A plot therefore asks a `Sheet` for its panels, and
gets the same ones back on each redraw, with their limits and any pinned curves in place.
"""

import io
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from rarestrat.views import style

Box = tuple[float, float, float, float]  # left, bottom, width, height, in inches
Tables = Mapping[str, pd.DataFrame]
Plot = Callable[[Tables, "Sheet"], Figure]


class Picture(Figure):
    """A Figure that shows itself in a notebook, although pyplot did not make it."""

    def png(self, dpi: int = 100) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 1})
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()


class Panel:
    """One set of axes. What is added through it lasts until the sheet is next begun."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self.curves: list[Line2D] = []
        self.pinned: list[Line2D] = []
        self._drawn: list[Artist] = []
        self._settings: dict[str, Any] = {}
        self._legend: object = None
        axes.set_autoscale_on(False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9, colors=style.INK)
        axes.minorticks_off()

    def configure(self, **settings: Any) -> None:
        """`Axes.set`, skipped if nothing has changed."""
        if settings != self._settings:
            self._settings = settings
            self.axes.set(**settings)
            self.axes.minorticks_off()

    def title(self, letter: str, text: str, size: float = 11) -> None:
        heading = f"{letter}   {text}".strip()
        # A given y spares matplotlib a search for a free place.
        self.axes.set_title(heading, loc="left", y=1.0, size=size, weight="bold", parse_math=False)

    def add(self, artist: Artist) -> None:
        """Take charge of an artist that is already on the axes."""
        self._drawn.append(artist)

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        """Write at a place given in shares of the panel."""
        look = {"size": 9, "color": style.INK, "parse_math": False, **look}
        self.add(self.axes.text(x, y, text, transform=self.axes.transAxes, **look))

    def line(self, x: ArrayLike, y: ArrayLike, **look: Any) -> Line2D:
        line = Line2D(np.asarray(x), np.asarray(y), **look)
        self.add(self.axes.add_artist(line))
        return line

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, alpha: float = 0.2
    ) -> None:
        x, low, high = np.asarray(x), np.asarray(low), np.asarray(high)
        outline = np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
        outline = outline[np.isfinite(outline).all(axis=1)]
        if len(outline):
            self.add(self.axes.add_artist(Polygon(outline, color=colour, alpha=alpha, linewidth=0)))

    def curve(self, rows: pd.DataFrame, x: str, y: str, colour: str, **look: Any) -> None:
        """Draw an estimate with its interval, `low` to `high`. Curves can be pinned."""
        self.band(rows[x], rows["low"], rows["high"], colour)
        self.curves.append(self.line(rows[x], rows[y], color=colour, **{"linewidth": 1.8, **look}))

    def legend(self, **look: Any) -> None:
        """Name the labelled lines; the legend is rebuilt only when they change."""
        lines = [line for line in self._drawn if isinstance(line, Line2D)]
        lines = [line for line in lines if line.get_label()]
        content = ([(line.get_label(), line.get_color()) for line in lines], look)
        if content != self._legend:
            self._legend = content
            defaults = {"frameon": False, "fontsize": 8.5, "title_fontsize": 8.5}
            spacing = {"labelspacing": 0.25, "handlelength": 1.5, "alignment": "left"}
            legend = self.axes.legend(handles=lines, **{**defaults, **spacing, **look})
            for text in legend.get_texts():
                text.set_parse_math(False)

    def wipe(self) -> None:
        for artist in self._drawn:
            artist.remove()
        self._drawn, self.curves = [], []

    def pin(self, keep: bool) -> None:
        for line in self.pinned:
            line.remove()
        self.pinned = []
        for curve in self.curves if keep else []:
            ghost = Line2D(*curve.get_data(), color=curve.get_color(), alpha=0.55, zorder=1.5)
            ghost.set(linewidth=1.6, linestyle=(0, (1, 1.2)))
            if curve.get_linestyle() == "None":  # points, which no line joins
                ghost.set(linestyle="", marker=curve.get_marker(), markerfacecolor="none")
                ghost.set_markersize(curve.get_markersize() + 1)
            self.axes.add_artist(ghost)
            self.pinned.append(ghost)


class Sheet:
    """A `Picture` and its panels."""

    def __init__(self) -> None:
        self.figure = Picture(facecolor="white")
        FigureCanvasAgg(self.figure)
        self.panels: dict[Hashable, Panel] = {}
        look: dict[str, Any] = {"size": 7.5, "color": style.NULL, "parse_math": False}
        self.caption = self.figure.text(0.998, 0.998, "", ha="right", va="top", **look)

    def begin(self, width: float, height: float) -> None:
        """Start a picture of this size, in inches. Panels stay hidden until asked for."""
        self.figure.set_size_inches(width, height)
        for panel in self.panels.values():
            panel.wipe()
            panel.axes.set_visible(False)

    def panel(self, key: Hashable, box: Box, **settings: Any) -> Panel:
        """The panel called `key`, placed at `box`, with `settings` as for `Axes.set`."""
        if key not in self.panels:
            self.panels[key] = Panel(self.figure.add_axes((0, 0, 1, 1)))
        panel = self.panels[key]
        panel.axes.set_position(tuple(np.divide(box, np.tile(self.figure.get_size_inches(), 2))))
        panel.axes.set_visible(True)
        panel.configure(**settings)
        return panel

    def pin(self, keep: bool = True) -> None:
        """Keep the present curves as a faint reference, or with `keep=False` drop it."""
        for panel in self.panels.values():
            panel.pin(keep)


def hold_y(panels: Sequence[Panel], bottom: float, top: float, ceiling: float = np.inf) -> None:
    """Give panels these limits, and stretch them, in steps, only if a curve would leave."""
    lines = [line for panel in panels for line in panel.curves + panel.pinned]
    values = np.concatenate([[bottom, top], *(np.asarray(x.get_ydata(), float) for x in lines)])
    values = values[np.isfinite(values)]
    quarter = (top - bottom) / 4
    lowest = bottom - quarter * np.ceil((bottom - values.min()) / quarter)
    limits = (lowest, min(top * 2.0 ** np.ceil(np.log2(values.max() / top)), ceiling))
    for panel in panels:
        if limits != panel.axes.get_ylim():
            panel.axes.set_ylim(*limits)


def grid_box(row: int, column: int, rows: int, width: float = 4.3, height: float = 3.1) -> Box:
    """The place of a panel in a grid of cells of this size, with room for its labels."""
    return (column * width + 0.62, (rows - 1 - row) * height + 0.5, width - 0.8, height - 0.82)
