"""The two populations: Persyn et al.'s Figures 1, 2 and S1."""

from collections.abc import Hashable
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from rarestrat.frequency import CLASSES
from rarestrat.views import style
from rarestrat.views.panels import whiskers
from rarestrat.views.sheet import Box, Panel, Sheet, Tables, grid_box, hold_y

_RATES = [0, 0.001, 0.01, 0.025, 0.05, 0.1]
_OLDEST = 30_000  # generations
_PRINTED: dict[str, Any] = {"marker": "*", "markersize": 10, "linestyle": "", "color": style.INK}


def plot_design(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """`study_design` above, and a `survey` for each migration rate below."""
    sheet = sheet or Sheet()
    sheet.begin(8.6, 6.4)
    _history(sheet, grid_box(0, 0, 2, height=3.2), tables["history"])
    _cohorts(sheet, grid_box(0, 1, 2, height=3.2), tables["cohorts"])
    counts = _by_migration(sheet, "c", grid_box(1, 0, 2, height=3.2), ylabel="In 1,000 people")
    counts.title("c", "Variants in a gene")
    shares = _by_migration(sheet, "d", grid_box(1, 1, 2, height=3.2), ylabel="Share of variants")
    shares.title("d", "Their frequencies in A")
    table = tables["variants"].sort_values("migration")
    for name, colour, shift in zip("AB", style.POPULATIONS, (-0.02, 0.02), strict=True):
        rows = table[(table["population"] == name) & (table["measure"] == "variants")]
        whiskers(counts, _place(rows["migration"]) + shift, rows, "value", colour, label=name)
    for name, label in zip(CLASSES, ("up to 1%", "1% to 5%", "5% or more"), strict=True):
        rows = table[(table["population"] == "A") & (table["measure"] == f"{name} share")]
        colour = style.CLASS_COLOURS[name]
        whiskers(shares, _place(rows["migration"]), rows, "value", colour, label=f"MAF {label}")
    for panel, measure in ((counts, "variants"), (shares, "rare share")):
        rows = tables["printed"][tables["printed"]["measure"] == measure]
        panel.line(
            _place(rows["migration"]), rows["value"], label="the paper", zorder=1, **_PRINTED
        )
    hold_y([counts], 0, 100)
    hold_y([shares], 0, 0.9)
    counts.legend(loc="lower right")
    shares.legend(loc="upper left", ncols=2, columnspacing=0.6, borderaxespad=0)
    return sheet.figure


def plot_differentiation(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """Table "fst" of a `survey` for each migration rate, beside the `quoted` real values."""
    sheet = sheet or Sheet()
    sheet.begin(8.6, 4.2)
    ticks = [0.0001, 0.001, 0.01]
    axis = {"yscale": "log", "yticks": ticks, "yticklabels": list(map(str, ticks))}
    panel = _by_migration(
        sheet, "fst", (0.85, 0.5, 7.5, 3.3), **axis, ylim=(2e-5, 0.02), ylabel="Fst"
    )
    panel.title("", "Fst between A and B, beside real populations")
    for name, fst in zip(tables["quoted"]["populations"], tables["quoted"]["fst"], strict=True):
        panel.line(panel.axes.get_xlim(), [fst, fst], color=style.NULL, linewidth=0.8)
        height = np.log(fst / 2e-5) / np.log(1000)
        below = (tables["quoted"]["fst"] / fst).between(1.01, 1.5).any()
        panel.text(1, height - 0.012 * below, name, ha="right", va="top" if below else "bottom")
    table, colour = tables["fst"].sort_values("migration"), style.ordered_colours(3)[1]
    x, printed = _place(table["migration"]), tables["printed"]
    panel.line(x, table["expected"], color=colour, linewidth=1, label="from coalescence times")
    panel.line(_place(printed["migration"]), printed["fst"], label="the paper", **_PRINTED)
    whiskers(panel, x, table, "fst", colour, label="from the genes' markers", markersize=5)
    panel.legend(loc="lower left")
    return sheet.figure


def plot_pcs(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """A panel of `ancestry_pcs` for each migration rate."""
    sheet, separation = sheet or Sheet(), tables["separation"]
    across = int(np.clip(len(separation), 1, 3))
    down, width = max(-(-len(separation) // across), 1), 3.4 if across > 1 else 6.0
    sheet.begin(max(width * across, 8.6), (height := 3.2 if across > 1 else 4.6) * down)
    for order in range(max(len(separation), 1)):
        box = grid_box(order // across, order % across, down, width, height)
        panel = sheet.panel(order, box, xlim=(-4, 4), ylim=(-4, 4), xlabel="PC1", ylabel="PC2")
        if separation.empty:
            panel.title("", "Finding the PCs")
            break
        row = separation.iloc[order]
        letter = ascii_lowercase[order] * (across > 1)
        panel.title(letter, f"m = {row['migration']:g}, r² = {row['r2']:.2f}")
        people = tables["pcs"][tables["pcs"]["migration"] == row["migration"]]
        groups = people.groupby("population", sort=False)
        for (name, rows), colour in zip(groups, style.POPULATIONS, strict=True):
            look = {"marker": ".", "markersize": 3, "markeredgewidth": 0, "alpha": 0.7}
            points = panel.line(rows["pc1"], rows["pc2"], color=colour, linestyle="", **look)
            points.set_label(name)
            panel.curves.append(points)
        if order == 0:
            panel.legend(loc="upper left", markerscale=4)
    return sheet.figure


def _place(migration: ArrayLike) -> NDArray[np.float64]:
    """A logarithmic axis that has room for zero."""
    return np.log10(np.asarray(migration, float) + 0.001)


def _by_migration(sheet: Sheet, key: Hashable, box: Box, **settings: Any) -> Panel:
    ticks = {"xticks": _place(_RATES).tolist(), "xticklabels": [f"{x:g}" for x in _RATES]}
    ticks["xticklabels"] = [text.replace("0.", ".") for text in ticks["xticklabels"]]
    return sheet.panel(key, box, xlabel="Migration rate", xlim=(-3.1, -0.6), **ticks, **settings)


def _history(sheet: Sheet, box: Box, epochs: pd.DataFrame) -> None:
    """Tubes whose widths follow the root of the population's size, so bottlenecks are necks."""
    ticks, names = [10, 100, 1000, 10_000], epochs["deme"].unique().tolist()
    names.sort(key=lambda name: (name == "Asia", name != "Africa", name == "B", name != "A"))
    panel = sheet.panel(
        "history",
        (box[0] + 0.2, box[1], box[2] - 0.2, box[3]),
        yscale="log",
        ylim=(10, _OLDEST),
        yticks=ticks,
        yticklabels=[f"{tick:,}" for tick in ticks],
        ylabel="Generations ago",
        xlim=(-0.6, len(names) - 0.4),
        xticks=list(range(len(names))),
        xticklabels=names,
    )
    panel.title("a", "The history")
    colours = dict(zip("AB", style.POPULATIONS, strict=True))
    for row in epochs.itertuples():
        x, half = names.index(row.deme), 0.45 * np.sqrt(row.size / epochs["size"].max())
        colour, start = colours.get(row.deme, style.NULL), min(row.start, _OLDEST)
        if row.start - row.end <= 1:
            panel.line([x], [start], color=style.INK, marker="x", markersize=5, zorder=3)
        panel.band([x - half, x + half], [max(row.end, 1)] * 2, [start] * 2, colour, alpha=0.75)
        if isinstance(row.ancestor, str) and row.ancestor:
            panel.line([x, names.index(row.ancestor)], [start] * 2, color=colour, linewidth=1.2)
    ends = [names.index("A") + 0.25, names.index("B") - 0.25]
    panel.line(ends, [25, 25], color=style.INK, linewidth=1)
    for end, marker in zip(ends, "<>", strict=True):
        panel.line([end], [25], color=style.INK, marker=marker, markersize=4)
    panel.text((np.mean(ends) + 0.6) / (len(names) + 0.2), 0.13, "m", ha="center", style="italic")
    panel.text(1, 1, "× a bottleneck", ha="right", va="top", size=8)


def _cohorts(sheet: Sheet, box: Box, cohorts: pd.DataFrame) -> None:
    labels = ["cases", *(f"{share:.0%}" for share in cohorts["external_share"])]
    most = cohorts[["cases", "internal", "external"]].to_numpy().max()
    panel = sheet.panel(
        "cohorts",
        box,
        xlim=(-0.6, len(labels) - 0.4),
        xticks=list(range(len(labels))),
        xticklabels=labels,
        xlabel="Controls, by their share from B",
        ylabel="People",
        ylim=(0, 1.2 * most),
    )
    panel.title("b", "The studies")
    bars = [(cohorts["cases"].iloc[0], 0), *cohorts[["internal", "external"]].to_numpy()]
    for x, (internal, external) in enumerate(bars):
        edges = (0, internal, internal + external)
        for colour, low, high in zip(style.POPULATIONS, edges[:2], edges[1:], strict=True):
            panel.band([x - 0.36, x + 0.36], [low] * 2, [high] * 2, colour, alpha=0.75)
    for left, name, colour in zip((0.03, 0.25), "AB", style.POPULATIONS, strict=True):
        panel.text(left, 0.92, f"from {name}", color=colour, weight="bold")
