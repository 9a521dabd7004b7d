"""What a planned study can expect, with and without the external controls."""

import numpy as np
from matplotlib.figure import Figure

from rarestrat.views import style
from rarestrat.views.panels import whiskers
from rarestrat.views.sheet import Sheet, Tables

_COUNTS = [0.01, 0.1, 1, 10, 100, 1000, 10_000]
_AXES = {
    "false positives": {
        "xscale": "log",
        "xticks": _COUNTS,
        "xticklabels": [f"{x:,g}" for x in _COUNTS],
        "xlim": (0.005, 20_000),
        "xlabel": "False positives in 20,000 genes, at P ≤ 2.5e-6",
    },
    "power": {"xlim": (-0.02, 1.02), "xlabel": "Power, at a threshold that gives 0.05 of them"},
}


def plot_plan(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """Table "plan", of `plan_study` or `simulate_plan`, for its first test."""
    sheet, table = sheet or Sheet(), tables["plan"]
    table = table[table["test"] == table["test"].iloc[0]]
    names = table["correction"].unique().tolist()
    labels = [
        "own controls only" if x == "drop_external" else f"borrowed,\n{style.correction(x)[0]}"
        for x in names
    ]
    sheet.begin(9.0, 3.6)
    for column, (measure, axis) in enumerate(_AXES.items()):
        panel = sheet.panel(
            measure,
            (1.45 + 3.8 * column, 0.55, 3.45, 2.6),
            **axis,
            ylim=(len(names) - 0.5, -0.6),
            yticks=list(range(len(names))) * (column == 0),
            yticklabels=labels * (column == 0),
        )
        panel.title("ab"[column], f"{measure.capitalize()} of {table['test'].iloc[0]}")
        if column == 0:
            panel.line([0.05, 0.05], [-1, len(names)], color=style.NULL, linestyle="--", lw=1)
        rows = table[table["measure"] == measure]
        rows = rows.assign(**rows[["value", "low", "high"]].clip(0.006 * (column == 0)))
        for y, name in enumerate(names):
            row, colour = rows[rows["correction"] == name], style.correction(name)[1]
            whiskers(panel, [y], row, "value", colour, across=True, markersize=7)
            if np.isfinite(value := row["value"].item()):
                text = f"{value:.0%}" if column else f"{float(f'{value:.2g}'):,g}"
                panel.add(panel.axes.text(value, y - 0.17, text, ha="center", size=9))
    return sheet.figure
