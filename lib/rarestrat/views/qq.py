"""What one study shows: its QQ plot, and its people on the map."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from rarestrat.frequency import frequency_class
from rarestrat.views import style
from rarestrat.views.panels import as_map, map_panel, qq_panel
from rarestrat.views.sheet import Sheet, grid_box, hold_y


def plot_qq(**scans: pd.DataFrame) -> Figure:
    """A panel for each named result of `association_scan`, with a curve for each class.

    The grey band is the 95% range of as many independent null tests as the largest class has.
    """
    if not scans:
        raise ValueError("name at least one scan, as in plot_qq(uncorrected=scan)")
    sheet, panels = Sheet(), []
    sheet.begin(3.4 * len(scans), 3.2)
    for column, (name, scan) in enumerate(scans.items()):
        p, kinds = scan["p_value"].to_numpy(), frequency_class(scan["maf"])
        ordered = {x: np.sort(p[(kinds == x) & np.isfinite(p)]) for x in style.CLASS_COLOURS}
        most = max(2, *map(len, ordered.values()))
        panel = qq_panel(sheet, name, grid_box(0, column, 1, 3.4, 3.2), most)
        panel.title("", name.replace("_", " "))
        for kind, label in style.class_labels().items():
            expected = np.log10(len(ordered[kind]) / np.arange(1, len(ordered[kind]) + 1))
            look = {
                "color": style.CLASS_COLOURS[kind],
                "marker": ".",
                "linestyle": "",
                "clip_on": False,
            }
            panel.curves.append(panel.line(expected, -np.log10(ordered[kind]), label=label, **look))
        panels.append(panel)
    hold_y(panels, 0, 8)
    panels[0].legend(loc="upper left")
    return sheet.figure


def plot_maps(coordinates: ArrayLike, **values: ArrayLike) -> Figure:
    """A map of the lattice for each named value of its people. Darker demes have a higher mean."""
    sheet, cells = Sheet(), pd.DataFrame(np.asarray(coordinates, int), columns=["i", "j"])
    sheet.begin(2.1 * max(len(values), 1), 2.3)
    for column, (name, each) in enumerate(values.items()):
        means = cells.assign(value=np.asarray(each)).groupby(["i", "j"], as_index=False).mean()
        box, limits = (0.1 + 2.1 * column, 0.1, 1.9, 1.9), tuple(means["value"].agg(["min", "max"]))
        panel = map_panel(
            sheet, name, box, as_map(means, "value"), cmap=style.RISK_COLOURMAP, limits=limits
        )
        panel.title("", name.replace("_", " "), size=10)
    return sheet.figure
