"""Scores as ranked rows of dots: the scoreboard, and the tests of the two new corrections."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rarestrat.views import style
from rarestrat.views.panels import whiskers
from rarestrat.views.sheet import Panel, Sheet, Tables

_SHARE: dict[str, Any] = {"xlim": (-0.03, 1.03), "xticks": [0, 0.5, 1]}
_TICKS = [0.1, 1, 3, 10, 100]
_AXES: dict[str, tuple[str, dict[str, Any], list[float]]] = {  # label, axis, marks
    "false positives": (
        "False positives ÷ expected",
        {"xscale": "log", "xticks": _TICKS, "xticklabels": [f"{x:g}" for x in _TICKS]},
        [1],
    ),
    "tenth largest": ("10th largest −log₁₀ P", {"xlim": (2, 9)}, [3]),
    "excess": ("10th largest −log₁₀ P, above true risk's", {"xlim": (-0.6, 3.2)}, [-0.2, 0.2]),
    "information": ("Rare variants' information", _SHARE, []),
}
_WIDTH, _NAMES, _ROW, _MARGIN = 9.6, 1.85, 0.21, 0.95  # inches


def plot_scores(
    tables: Tables,
    sheet: Sheet | None = None,
    *,
    table: str = "scores",
    rows: str = "correction",
    groups: str | None = "risk",
    measures: Sequence[str] | None = None,
) -> Figure:
    """A band of panels for each of the `groups`, with a panel for each measure.

    If the `rows` are corrections, they are ranked by false positives. If not, each row has a dot
    for each correction. An arrowhead is a value beyond the axis.
    """
    sheet, scores = sheet or Sheet(), tables[table]
    bands = list(scores.groupby(groups, sort=False)) if groups in scores else [("", scores)]
    step = _ROW * (1 if rows == "correction" else 1.15)
    heights = [_MARGIN + step * band[rows].nunique() for _, band in bands]
    sheet.begin(_WIDTH, sum(heights) + 0.15)
    errors = dict(tables["errors"][["correction", "error"]].values) if "errors" in tables else {}
    for order, (name, band) in enumerate(bands):
        usual = (x for x in band["measure"].unique() if x not in ("tenth largest", "excess"))
        shown, names = list(measures or usual), _ordered(band, rows)
        labels = [style.correction(x)[0] if rows == "correction" else str(x) for x in names]
        width = (_WIDTH - _NAMES) / len(shown)
        for column, measure in enumerate(shown):
            label, axis, marks = _AXES.get(measure, (measure.capitalize(), _SHARE, []))
            box = (_NAMES + column * width, sum(heights[order + 1 :]) + 0.55, width - 0.22)
            some = band[band["measure"] == measure]
            wide = (0.1, 100) if "information" in set(band["measure"]) else (0.5, 5)
            panel = sheet.panel(
                (order, measure),
                (*box, heights[order] - _MARGIN + 0.05),
                **{**axis, "xlim": axis.get("xlim", wide)},
                ylim=(len(names) - 0.5, -0.5),
                yticks=list(range(len(names))) * (column == 0),
                yticklabels=[x.replace("$", r"\$") for x in labels] * (column == 0),
            )
            panel.axes.set_xlabel(textwrap.fill(label, int(13 * width)), size=8.5, labelpad=2)
            _backdrop(panel, len(names), marks)
            _dots(panel, some, rows, names)
            if column == 0:
                panel.title("", str(name), size=10)
                _failures(panel, [errors.get(x) for x in names])
            if column == 0 and order == 0 and rows != "correction":
                panel.legend(loc="lower left", bbox_to_anchor=(0.45, 1), ncols=6, borderaxespad=0)
    return sheet.figure


def _ordered(band: pd.DataFrame, rows: str) -> list[Any]:
    if rows == "correction":
        band = band[band["measure"] == "false positives"].sort_values("value", kind="stable")
    return list(band[rows].unique())


def _backdrop(panel: Panel, count: int, marks: list[float]) -> None:
    for odd in range(1, count, 2):
        panel.band(panel.axes.get_xlim(), [odd - 0.5] * 2, [odd + 0.5] * 2, "#CCCCCC")
    for x in marks:
        panel.line([x, x], [-1, count], color=style.NULL, linewidth=1, linestyle="--")


def _dots(panel: Panel, scores: pd.DataFrame, rows: str, names: list[Any]) -> None:
    (left, right), each = panel.axes.get_xlim(), list(scores.groupby("correction", sort=False))
    for order, (correction, own) in enumerate(each):
        label, colour = style.correction(correction)
        y = own[rows].map(names.index).to_numpy(float)
        y = y + (rows != "correction") * 0.7 * ((order + 0.5) / len(each) - 0.5)
        inside = own.assign(**own[["low", "high"]].clip(left, right))
        whiskers(panel, y, inside, "value", colour, across=True, label=label, markersize=4.5)
        for end, marker, past in ((left, "<", np.less), (right, ">", np.greater)):
            if len(out := y[past(own["value"].to_numpy(), end)]):
                look = {"color": colour, "marker": marker, "markersize": 5, "clip_on": False}
                panel.line(np.full(len(out), end), out, linestyle="", **look)


def _failures(panel: Panel, errors: list[str | None]) -> None:
    for row, error in enumerate(errors):
        if error:
            look = {"va": "center", "size": 8, "color": "#C62828", "zorder": 5}
            panel.text(0.02, 1 - (row + 0.5) / len(errors), error[:150], **look)
            panel.axes.set_zorder(1)  # so that the text runs over the panels beside it
