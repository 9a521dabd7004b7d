"""The pictures of an audit."""

from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rarestrat.experiments.audit.inventory import BOUNDS
from rarestrat.experiments.plan import fst_at
from rarestrat.frequency import CLASSES
from rarestrat.views import style
from rarestrat.views.panels import class_curves, map_panel, qq_panel, whiskers
from rarestrat.views.rates import plot_rates
from rarestrat.views.sheet import Panel, Sheet, Tables, grid_box, hold_y

_CLASSES = style.class_labels(BOUNDS)
_PANELS = {"common": "common variants", "all": "all variants"}
_MOST_NAMED = 30


def plot_audit(tables: Tables) -> dict[str, Figure]:
    """A picture for each of these tables of `audit_cohort` that has something to show."""
    plots: dict[str, Callable[[Tables, Sheet], Any]] = {
        "sharing_by_group": _sharing,
        "morans_i": _distance,
        "fst": _fst,
        "pcs": _pcs,
        "qq": _qq,
        "genes": _genes,
        "mock_study": _mock_study,
    }
    sheets = {name: Sheet() for name in plots if name in tables}
    for name, sheet in sheets.items():
        plots[name](tables, sheet)
    return {name: sheet.figure for name, sheet in sheets.items() if sheet.panels}


def _short(name: str) -> str:
    return name if len(name) <= 14 else name[:13] + "…"


def _sharing(tables: Tables, sheet: Sheet) -> None:
    table = tables["sharing_by_group"]
    names = table["first"].unique()
    named = len(names) <= _MOST_NAMED
    sheet.begin(10.2, 4.1)
    for column, kind in enumerate(CLASSES):
        rows = table[table["frequency_class"] == kind]
        cells = rows.pivot(index="first", columns="second", values="sharing").loc[names, names]
        logs = np.log2(np.fmax(cells, cells.T).to_numpy().clip(1 / 16))
        box = (0.95 + 3.05 * column, 0.9, 2.8, 2.8)
        panel = map_panel(sheet, kind, box, logs[:, ::-1], cmap="PuOr_r", limits=(-3, 3))
        panel.title("", _CLASSES[kind], size=10)
        size = min(9, 170 / len(names))
        for place, name in zip(
            (np.arange(len(names)) + 0.5) / len(names), names if named else [], strict=False
        ):
            panel.text(place, -0.02, _short(name), rotation=90, ha="center", va="top", size=size)
            if column == 0:
                panel.text(-0.02, 1 - place, _short(name), ha="right", va="center", size=size)
        for (i, j), value in np.ndenumerate(logs if len(names) <= 7 else np.empty((0, 0))):
            look = {
                "ha": "center",
                "va": "center",
                "color": "white" if abs(value) > 1.6 else style.INK,
            }
            exact = np.fmax(cells.iloc[i, j], cells.iloc[j, i])
            panel.text(
                (i + 0.5) / len(names),
                1 - (j + 0.5) / len(names),
                f"{exact:.2f}".replace("nan", ""),
                **look,
            )
    sheet.caption.set_text("Orange is more than by chance, up to 8 times; purple is less")


def _distance(tables: Tables, sheet: Sheet) -> None:
    sheet.begin(8.6, 3.1)
    measures = {
        "sharing_by_distance": ("sharing", "Allele sharing"),
        "morans_i": ("morans_i", "Moran's I"),
    }
    for column, (name, (measure, title)) in enumerate(measures.items()):
        table = tables[name]
        limits = (0, table["distance"].max() or 1)
        panel = sheet.panel(name, grid_box(0, column, 1), xlabel="Distance, up to", xlim=limits)
        panel.title("", title)
        class_curves(panel, table, "distance", measure, marker="o", markersize=3)
        hold_y([panel], 0, 0.002 if column else 1.25)
    panel.legend(loc="upper right")


def _fst(tables: Tables, sheet: Sheet) -> None:
    table = tables["fst"].dropna(subset="fst").head(_MOST_NAMED)
    if table.empty:
        return
    height = max(0.19 * len(table), 0.8)
    sheet.begin(8.6, height + 1.35)
    ticks, places = 10.0 ** np.arange(-5, 1), np.arange(len(table))
    axis = {
        "xscale": "log",
        "xticks": list(ticks),
        "xticklabels": [f"{x:.5f}".rstrip("0.") for x in ticks],
    }
    panel = sheet.panel(
        0,
        (2.3, 0.5, 6.1, height),
        **axis,
        xlim=(0.8e-5, 1),
        ylim=(len(table) - 0.5, -0.5),
        yticks=[],
        xlabel="Fst",
    )
    for rate in (0.1, 0.01, 0):
        panel.line(
            [fst_at(rate)] * 2, [-1, len(table)], color=style.NULL, linewidth=1, linestyle="--"
        )
        place = np.log(fst_at(rate) / 0.8e-5) / np.log(1 / 0.8e-5)
        panel.text(place, 1 + 0.04 / height, f"m = {rate:g}", ha="center", size=8)
    whiskers(
        panel,
        places,
        table[["fst", "low", "high"]].clip(1e-5),
        "fst",
        style.INK,
        across=True,
        label="Fst",
    )
    for name, correction in (("common", "pca"), ("all", "all_variant_pca")):
        look = {"marker": "|", "markersize": 9, "markeredgewidth": 2, "linestyle": ""}
        label = f"least that PCs from {_PANELS[name]} can see"
        panel.line(
            table[f"{name}_threshold"],
            places,
            color=style.correction(correction)[1],
            label=label,
            **look,
        )
    for place, pair in zip(places, table[["first", "second"]].to_numpy(), strict=True):
        y = 1 - (place + 0.5) / len(table)
        panel.text(-0.01, y, " – ".join(map(_short, pair)), ha="right", va="center", size=8)
    panel.legend(loc="lower right", bbox_to_anchor=(1, 1 + 0.25 / height), ncols=3)
    if len(table) < len(tables["fst"]):
        sheet.caption.set_text(f"The {len(table)} closest of {len(tables['fst']):,} pairs")


def _pcs(tables: Tables, sheet: Sheet) -> None:
    table = tables["pcs"]
    groups = list(table.groupby("group" if "group" in table else np.full(len(table), "")))
    colours = matplotlib.color_sequences["petroff10"]
    sheet.begin(10.2, 4.1)
    for column, (name, label) in enumerate(_PANELS.items()):
        if f"{name}_pc2" not in table:
            continue
        x, y = f"{name}_pc1", f"{name}_pc2"
        limits = {
            k: (table[v].min() - 0.2, table[v].max() + 0.2) for k, v in (("xlim", x), ("ylim", y))
        }
        panel = sheet.panel(
            name, grid_box(0, column, 1, 4.2, 4.1), xlabel="PC1", ylabel="PC2", **limits
        )
        panel.title("", f"PCs from {label}")
        for order, (group, rows) in enumerate(groups):
            look = {
                "marker": "o^sDv"[order // 10 % 5],
                "markersize": 2.5,
                "markeredgewidth": 0,
                "linestyle": "",
            }
            panel.line(
                rows[x],
                rows[y],
                color=colours[order % 10],
                label=_short(group),
                rasterized=True,
                **look,
            )
    if sheet.panels and 1 < len(groups) <= _MOST_NAMED:
        panel.legend(
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + (len(groups) > 16),
            markerscale=2.5,
            columnspacing=0.5,
            handletextpad=0.1,
        )


def _curves(panel: Panel, table: pd.DataFrame) -> None:
    for name, rows in table.groupby("correction", sort=False):
        label, colour = style.correction(name)
        panel.curves.append(
            panel.line(rows["expected"], rows["observed"], color=colour, label=label, linewidth=1.5)
        )


def _qq(tables: Tables, sheet: Sheet) -> None:
    sheet.begin(10.2, 3.4)
    panels = []
    for column, (kind, rows) in enumerate(tables["qq"].groupby("frequency_class", sort=False)):
        panels.append(
            qq_panel(sheet, kind, grid_box(0, column, 1, 3.4, 3.4), max(rows["variants"].max(), 2))
        )
        panels[-1].title("", _CLASSES[kind])
        _curves(panels[-1], rows)
    hold_y(panels, 0, 6, ceiling=24)
    panels[-1].legend(loc="upper left")


def _genes(tables: Tables, sheet: Sheet) -> None:
    table = tables["genes"].dropna(subset="p_value")
    ranks = table.groupby(["test", "correction"])["p_value"].rank(method="first", pct=True)
    table = table.assign(expected=-np.log10(ranks), observed=-np.log10(table["p_value"]))
    sheet.begin(8.6, 3.4)
    panels = []
    for column, (test, rows) in enumerate(table.groupby("test")):
        count = max(rows["gene"].nunique(), 2)
        panels.append(qq_panel(sheet, test, grid_box(0, column, 1, height=3.4), count))
        panels[-1].title("", test)
        _curves(panels[-1], rows)
    if panels:
        hold_y(panels, 0, 6, ceiling=24)
        panels[-1].legend(loc="upper left")


def _mock_study(tables: Tables, sheet: Sheet) -> None:
    plot_rates({"rates": tables["mock_study"].drop(columns="external_share")}, sheet)
