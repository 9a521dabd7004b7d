"""One gene as its carriers by position, beside the P-value of each test."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rarestrat.views import style
from rarestrat.views.panels import null_line
from rarestrat.views.sheet import Panel, Sheet, Tables

_DEEPEST = 12


def plot_gene(tables: Tables, sheet: Sheet | None = None) -> Figure:
    """The tables of `one_gene`. A triangle marks a P-value that is only a bound."""
    sheet = sheet or Sheet()
    sheet.begin(8.6, 4.6)
    _variants(sheet, tables["variants"])
    tests = tables["tests"]
    rows = np.arange(len(tests))
    names = {
        "yticks": rows.tolist(),
        "yticklabels": list(tests["test"]),
        "ylim": (len(tests) - 0.4, -0.6),
    }
    scale = {"xlim": (0, _DEEPEST + 0.5), "xlabel": "−log₁₀ P"}
    panel = sheet.panel("tests", (5.75, 0.55, 2.7, 3.65), **names, **scale)
    panel.title("b", "What the tests see")
    for level, text in ((0.05, "5%"), (2.5e-6, "exome-wide")):
        x = -np.log10(level)
        panel.line([x, x], names["ylim"], color=style.NULL, linewidth=1, linestyle="--")
        panel.text(x / scale["xlim"][1] + 0.01, 1.01, text, size=7.5, va="top", color=style.NULL)
    evidence = np.minimum(-np.log10(tests["p_value"].to_numpy()), _DEEPEST)
    kinds, bound = tests["test"].str.split(":").str[0], tests["is_bound"].to_numpy()
    for members, colour in style.TEST_FAMILIES.values():
        some = kinds.isin(members).to_numpy()
        x, y = _stems(rows[some], evidence[some])[::-1]
        panel.line(x, y, color=colour, linewidth=1.2)
        for marker, which in (("o", some & ~bound), (">", some & bound)):
            look = {"color": colour, "marker": marker, "markersize": 6, "linestyle": ""}
            panel.curves.append(panel.line(evidence[which], rows[which], **look))
    return sheet.figure


def _variants(sheet: Sheet, variants: pd.DataFrame) -> Panel:
    top = 10 * int(np.ceil(max(variants[["cases", "controls"]].max(axis=None) + 2, 20) / 10))
    ticks, span = (
        np.linspace(-top, top, 5).tolist(),
        variants["position"].agg(["min", "max"]) / 1000,
    )
    panel = sheet.panel(
        "variants",
        (0.62, 0.55, 3.75, 3.65),
        xlim=(np.floor(span["min"]) - 0.2, np.ceil(span["max"]) + 0.2),
        ylim=(-top, top),
        yticks=ticks,
        yticklabels=[f"{abs(tick):g}" for tick in ticks],
        xlabel="Position, in kb",
        ylabel="Copies of the minor allele",
    )
    panel.title("a", "The gene")
    null_line(panel, 0)
    x = variants["position"].to_numpy() / 1000
    for (name, colour), sign in zip(style.STATUS_COLOURS.items(), (1, -1), strict=True):
        panel.line(
            *_stems(x, sign * variants[name].to_numpy()),
            color=colour,
            linewidth=2.2,
            solid_capstyle="butt",
        )
        panel.text(0.02, 0.5 + 0.46 * sign, f"in {name}", color=colour, va="center", weight="bold")
    ratio = variants["odds_ratio"].to_numpy()
    for label, marker, some, y in (
        ("risk", "^", ratio > 1, variants["cases"].to_numpy() + top / 18),
        ("protective", "v", ratio < 1, -variants["controls"].to_numpy() - top / 18),
    ):
        panel.line(
            x[some],
            y[some],
            color=style.INK,
            marker=marker,
            markersize=4.5,
            linestyle="",
            label=label,
        )
    panel.legend(loc="lower right")
    return panel


def _stems(places: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One broken line that rises from zero at each place."""
    return np.repeat(places, 3), np.column_stack([0 * heights, heights, np.nan * heights]).ravel()
