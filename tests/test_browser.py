"""The explorers under JupyterLab, with a real mouse."""

import os

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from browser import LivePage, lab_server, launch_chromium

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
    live = LivePage(*lab)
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
