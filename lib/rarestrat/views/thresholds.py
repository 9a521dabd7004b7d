"""Two thresholds: that at which PCs find structure, and that at which studies claim a gene."""

import numpy as np
from matplotlib.figure import Figure

from rarestrat.experiments.exome_wide import EXOME_WIDE
from rarestrat.experiments.separation import limiting_r2
from rarestrat.views import style
from rarestrat.views.panels import null_line, whiskers
from rarestrat.views.sheet import Sheet, Tables, grid_box

_PANELS = {"common": "pca_model", "all": "all_variant_pca"}


def plot_detection(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """Table "separation" of `ancestry_pcs`, labelled with the panel's `variants`."""
    sheet, table = sheet or Sheet(), tables["separation"]
    sheet.begin(8.6, 3.7)
    ticks = [1e-5, 1e-4, 1e-3]
    plane = sheet.panel(
        "plane",
        (0.85, 0.5, 3.3, 2.85),
        xscale="log",
        yscale="log",
        xlim=(1e-5, 2e-3),
        ylim=(1e-5, 5e-3),
        xticks=ticks,
        yticks=ticks,
        xticklabels=["0.00001", "0.0001", "0.001"],
        yticklabels=["0.00001", "0.0001", "0.001"],
        xlabel="1 / √(people × markers)",
        ylabel="Fst",
    )
    plane.title("a", "The threshold")
    plane.band([1e-5, 5e-3], [1e-6, 1e-6], [1e-5, 5e-3], style.NULL)
    plane.text(0.96, 0.06, "PCs see nothing", ha="right")
    scale = {"xscale": "log", "xticks": [0.3, 1, 3, 10], "xticklabels": ["0.3", "1", "3", "10"]}
    curve = sheet.panel(
        "curve",
        grid_box(0, 1, 1, height=3.67),
        **scale,
        xlim=(0.3, 30),
        ylim=(-0.02, 1.02),
        xlabel="Fst ÷ threshold",
        ylabel="r² of PC1 with origin",
    )
    curve.title("b", "What PC1 finds")
    if table.empty:
        return sheet.figure
    people = len(tables["pcs"]) / len(table)
    share = (tables["pcs"]["population"] == tables["pcs"]["population"].iloc[-1]).mean()
    x, markers = np.geomspace(0.3, 30, 200), table["markers"].median()
    law = limiting_r2(people, share, x / np.sqrt(people * markers), markers)
    curve.line(x, law, color=style.NULL, linewidth=1, label="theory")
    for variants, rows in table.groupby("variants", sort=False):
        label, colour = style.correction(_PANELS[variants])
        threshold = (people * rows["markers"]) ** -0.5
        look = {"color": colour, "marker": "o", "linestyle": "", "label": label}
        plane.curves.append(plane.line(threshold, rows["fst"], **look))
        ranges = rows.rename(columns={"theory_low": "low", "theory_high": "high"})
        whiskers(curve, rows["fst"] / threshold, ranges, "r2", colour, label=label, markersize=5)
    curve.legend(loc="lower right")
    return sheet.figure


def plot_tail(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """Table "tail" of `exome_wide`, labelled with `external_share`: a panel for each test."""
    sheet, table = sheet or Sheet(), tables["tail"]
    sheet.begin(9.6, 4.0)
    alphas, folds = [0.05, 1e-3, 1e-4, EXOME_WIDE], [0.1, 1, 10, 100, 1000]
    for column, (test, rows) in enumerate(table.groupby("test", sort=False)):
        panel = sheet.panel(
            test,
            (0.7 + 3 * column, 0.5, 2.55, 3.1),
            xscale="log",
            yscale="log",
            xlim=(0.07, 1.7e-6),
            ylim=(0.1, 1000),
            xticks=alphas,
            xticklabels=["0.05", "1e-3", "1e-4", "2.5e-6"],
            yticks=folds,
            yticklabels=[f"{x:g}" for x in folds],
            xlabel="Threshold",
            ylabel="False positives ÷ expected" * (column == 0),
        )
        panel.title("abc"[column], test)
        null_line(panel, 1)
        for (share, name), own in rows.groupby(["external_share", "correction"], sort=False):
            label, colour = style.correction(name) if share else ("no stratification", style.NULL)
            fold = own[["rate", "low", "high"]].div(own["alpha"], axis=0)
            fold = fold.assign(low=fold["low"].clip(0.01), rate=fold["rate"].replace(0, np.nan))
            look = {"marker": "o", "markersize": 3.5, "label": label}
            panel.curve(own.assign(**fold), "alpha", "rate", colour, **look)
        if column == 0:
            panel.legend(loc="upper left")
    return sheet.figure
