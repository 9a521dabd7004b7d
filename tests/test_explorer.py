import threading

import numpy as np
import pandas as pd
import pytest

import rarestrat as rs
from rarestrat.views import explorer as explorer_module
from rarestrat.views.sheet import hold_y

CONTROLS = [rs.Slider("slope", 1.0, 0, 5, step=0.5), rs.Choice("name", "a", ["a", "<b>"])]


def result(slope):
    def tables():
        y = slope * np.arange(3.0)
        return {"line": pd.DataFrame({"x": range(3), "y": y, "low": y, "high": y})}

    return rs.Progress(str(slope), 1, tables)


def plot(tables, sheet):
    sheet.begin(2, 2)
    panel = sheet.panel("only", (0.4, 0.4, 1.5, 1.5), xlim=(0, 2))
    panel.curve(tables["line"], "x", "y", "black")
    hold_y([panel], 0, 4)
    return sheet.figure


def explore(simulate=lambda slope, name: [slope]):
    return rs.Explorer(CONTROLS, lambda **settings: map(result, simulate(**settings)), plot)


def ends(explorer, kind="curves"):
    return [line.get_ydata()[-1] for line in getattr(explorer.sheet.panels["only"], kind)]


def test_a_move_changes_the_picture_and_its_label_and_reset_restores_both():
    explorer = explore()
    explorer.wait()
    start = bytes(explorer.picture.value)
    explorer.controls["slope"].value = 2
    explorer.controls["name"].value = "<b>"
    explorer.wait()
    assert ends(explorer) == [4] and explorer.picture.value != start
    assert "slope = 2, name = &lt;b&gt;" in explorer.status.value
    explorer.reset_button.click()
    explorer.wait()
    assert explorer.picture.value == start
    assert "slope = 1, name = a" in explorer.status.value


def test_pinned_curves_stay_until_unpinned():
    explorer = explore()
    explorer.pin_button.value = True
    explorer.move(slope=2)
    explorer.wait()
    assert (ends(explorer), ends(explorer, "pinned")) == ([4], [2])
    assert "Pinned (faint): slope = 1." in explorer.status.value
    with_pin = bytes(explorer.picture.value)
    explorer.pin_button.value = False
    assert ends(explorer, "pinned") == [] and explorer.picture.value != with_pin
    assert "Pinned" not in explorer.status.value


def test_axes_hold_still_until_a_curve_would_leave_them():
    explorer, tops = explore(), []
    for slope in (0.5, 2, 2.5, 4, 1):
        explorer.move(slope=slope)
        explorer.wait()
        tops.append(explorer.sheet.panels["only"].axes.get_ylim()[1])
    assert tops == [4, 4, 8, 8, 4]


def test_a_rough_picture_comes_first_and_then_sharpens(monkeypatch):
    monkeypatch.setattr(explorer_module, "FIRST_PICTURE_SECONDS", 0)
    go_on = threading.Event()

    def simulate(slope, name):
        yield 0.5
        go_on.wait(30)
        yield 1.5

    explorer = explore(simulate)
    assert ends(explorer) == [1] and "Sharpening" in explorer.status.value
    go_on.set()
    explorer.wait()
    assert ends(explorer) == [3] and "Done" in explorer.status.value


def test_a_newer_move_drops_work_under_way_and_work_not_begun():
    begun, release, calls, finished = threading.Event(), threading.Event(), [], []

    def simulate(slope, name):
        calls.append(slope)
        if slope == 2:
            begun.set()
            release.wait(30)
        yield slope
        finished.append(slope)

    explorer = explore(simulate)
    explorer.wait()
    explorer.move(slope=2)
    begun.wait(30)
    explorer.move(slope=3)
    explorer.move(slope=4)
    assert "Updating" in explorer.status.value and "slope = 1," in explorer.status.value
    release.set()
    explorer.wait()
    assert (calls, finished, ends(explorer)) == ([1, 2, 4], [1, 4], [8])


def test_an_error_replaces_the_picture_until_the_next_good_move():
    def simulate(slope, name):
        if slope == 5:
            raise ValueError("too <steep>")
        return [slope]

    explorer = explore(simulate)
    explorer.move(slope=5)
    with pytest.raises(ValueError, match="steep"):
        explorer.wait()
    assert not explorer.picture.value and "too &lt;steep&gt;" in explorer.status.value
    explorer.move(slope=2)
    explorer.wait()
    assert explorer.picture.value and "steep" not in explorer.status.value
    with pytest.raises(ValueError, match="steep"):
        explorer.exercise()


def test_an_error_in_the_first_picture_is_raised_in_the_cell():
    with pytest.raises(ValueError, match="no result"):
        explore(lambda slope, name: [])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rs.Slider("m", 0, 0.001, 10, log=True), "m must be a number from 0.001 to 10"),
        (lambda: rs.Slider("size", 100, 5, 64), "size must be a whole number from 5 to 64"),
        (lambda: rs.Slider("size", 7.5, 5, 64), "whole number"),
        (lambda: rs.Choice("shape", "round", ["a", "b"]), "unknown shape 'round'; valid: a, b"),
        (lambda: explore().move(slope=9), "slope must be a number from 0 to 5; got 9"),
        (lambda: explore().move(slop=1), "did you mean 'slope'"),
    ],
)
def test_a_value_outside_a_control_is_refused_and_never_clamped(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_redrawn_figure_equals_a_fresh_one_and_names_stay_text():
    def tables(risks):
        result = rs.expected_inflation(rs.Lattice().genealogies(50, seed=1), risks)
        return {"qq": result.qq(), "inflation": result.curves(), "risk": rs.risk_table(risks)}

    sheet = rs.Sheet()
    rs.plot_inflation(
        tables({s: rs.risk_map(s, height=3) for s in rs.RISK_SHAPES[:3]}), sheet
    ).png()
    second = tables({r"$\cost^$": rs.risk_map("sharp"), "flat": rs.risk_map("none")})
    assert rs.plot_inflation(second, sheet).png() == rs.plot_inflation(second).png()


def test_a_move_stops_the_librarys_work_between_two_results():
    started = threading.Event()

    def simulate(slope, name):
        if slope == 2:
            started.set()
            rs.Lattice().genealogies(10**8).tmrca  # noqa: B018
        yield slope

    explorer = explore(simulate)
    explorer.move(slope=2)
    assert started.wait(30)
    explorer.move(slope=3)
    explorer.wait()
    assert ends(explorer) == [6]


def test_tick_boxes_and_buttons_move_the_picture_and_reset():
    controls = [rs.Choices("terms", ["b"], ["a", "b"]), rs.Button("draw", 0, "Again")]
    explorer = rs.Explorer(controls, lambda terms, draw: [result(len(terms) + 10 * draw)], plot)
    boxes = explorer.controls["terms"].children
    boxes[0].value = True
    explorer.controls["draw"].click()
    explorer.wait()
    assert ends(explorer) == [24] and "terms = a + b, draw = 1" in explorer.status.value
    explorer.reset()
    explorer.wait()
    assert ends(explorer) == [2] and [box.value for box in boxes] == [False, True]
    with pytest.raises(ValueError, match="unknown terms 'c'"):
        explorer.move(terms=["c"])
