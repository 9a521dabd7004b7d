"""The explorers under JupyterLab, with a real mouse."""

import os

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from browser import LivePage, lab_server, launch_chromium
from commands import small_notebook

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with sync_playwright() as playwright:
        try:
            browser = launch_chromium(playwright)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("needs Chromium, on PATH or from `playwright install chromium`")
        with lab_server(tmp_path_factory.mktemp("lab")) as server:
            yield browser, *server


@pytest.fixture(scope="module")
def opened(lab):
    live = LivePage(*lab, "lab/workspaces/one/tree/notebooks/mathieson2012/fig1_inflation.ipynb")
    return live, live.settled("migration = 0.01,")


def test_dragging_a_slider_changes_the_picture_and_reset_restores_it(opened):
    live, start = opened
    expect(live.picture).to_be_visible()
    live.drag("migration", 300)
    assert live.settled("migration = 10,") != start
    live.press("Reset")
    assert live.settled("migration = 0.01,") == start


def test_pinned_curves_stay_in_the_picture_while_a_control_moves(opened):
    live, _ = opened
    live.press("Reset")
    live.settled("migration = 0.01,", "shape = sharp")
    live.press("Pin to compare")
    live.control("shape").locator("select").select_option("square_7")
    with_pin = live.settled("Pinned (faint): shape = sharp")
    live.press("Unpin")
    expect(live.explorer).not_to_contain_text("Pinned")
    assert live.settled("shape = square_7") != with_pin
    live.press("Reset")
    live.settled("shape = sharp")


def test_the_gene_notebook_answers_its_slider_and_its_button(lab):
    live = LivePage(*lab, "lab/workspaces/genes/tree/notebooks/methods/gene_tests.ipynb")
    pictures = {live.settled("draw = 0")}
    live.drag("protective", 300)
    pictures.add(live.settled("protective = 10"))
    live.press("Draw other carriers")
    pictures.add(live.settled("draw = 1"))
    assert len(pictures) == 3


def test_the_start_page_opens_by_itself_and_is_live(lab):
    live = LivePage(*lab)
    start = live.settled("width = 1,")
    live.drag("width", 300)
    assert live.settled("width = 4,") != start


def test_the_app_shows_no_code_and_its_gallery_leads_to_a_live_page(lab, tmp_path):
    with lab_server(tmp_path, app=True) as server:
        live = LivePage(lab[0], *server, "voila/render/notebooks/00_start_here.ipynb")
        live.settled("width = 1,")
        expect(live.page.locator("body")).not_to_contain_text("import rarestrat")
        live.page.get_by_role("link", name="the study planner").click()
        start = live.settled("cases = 1000")
        live.drag("cases", 300)
        assert live.settled("cases = 2500") != start


def test_a_map_can_be_painted_with_the_mouse(lab, tmp_path):
    source = """
import numpy as np
import rarestrat as rs

trees = rs.Lattice().genealogies(200, seed=1)
maps = lambda cells: {"mine": 1.0 * np.isin(np.arange(400), cells).reshape(20, 20)}
simulate = lambda cells: rs.stream_inflation(trees, maps(cells))
rs.Explorer([rs.Paint("cells", [0])], simulate, rs.plot_inflation)
"""
    with lab_server(tmp_path, app=True) as server:
        small_notebook(tmp_path / "work", "", source)
        live = LivePage(lab[0], *server, "voila/render/toy/fig_toy.ipynb")
        start = live.settled("cells = 0.")
        live.page.locator(".painter").click(position={"x": 28, "y": 214})
        assert live.settled("cells = 0 + 40.") != start
