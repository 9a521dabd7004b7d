"""From a move to the first new picture, against a bare redraw of the same figure."""

import contextlib
import io
import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import nbformat

import rarestrat as rs
from measure import Row, seconds, side_by_side
from rarestrat.headless.catalogue import ROOT, FigureNotebook


def all_notebooks() -> list[FigureNotebook]:
    paths = sorted(ROOT.glob("notebooks/*/*.ipynb"))
    return [FigureNotebook(path) for path in paths if "explorer = " in path.read_text()]


def explorer_of(notebook: FigureNotebook) -> rs.Explorer:
    names: dict[str, Any] = {}
    with contextlib.redirect_stdout(io.StringIO()):
        for cell in nbformat.read(notebook.path, as_version=4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
    return names["explorer"]


def first_picture(explorer: rs.Explorer, **values: Any) -> None:
    explorer.move(**values)
    explorer.wait(sharp=False)


def rows() -> Iterator[Row]:
    """Each control goes to each end. Moves land at varied times in the work of the last one."""
    for notebook in all_notebooks():
        explorer = explorer_of(notebook)
        explorer.wait()
        (redraw,) = side_by_side(explorer.sheet.figure.png, rounds=9)
        times = {}
        for control in explorer.specifications:
            for value in {*control.extremes[:1], *control.extremes[-1:]}:
                moves = []
                for pause in (0, 0.2, 0.55):
                    explorer.reset()
                    explorer.wait(sharp=False)
                    time.sleep(pause)
                    moves.append(seconds(partial(first_picture, explorer, **{control.name: value})))
                times[f"{control.name} = {value}"] = statistics.median(moves)
        explorer.close()
        worst = max(times, key=times.__getitem__)
        detail = f"{1e3 * times[worst]:.0f} ms ({worst}) against {1e3 * redraw:.0f} ms"
        yield Row(f"{notebook.name}: slowest control", detail, times[worst] / redraw, at_most=4)
