"""`rarestrat figures --check` passes on the real figure, and can fail."""

import json
import re

import pytest

import rarestrat as rs
from commands import FIGURE_1, edited_figure_1, figures
from rarestrat.checks import figure_claims
from rarestrat.checks.stored import stored_claims
from rarestrat.headless.catalogue import figure_notebooks


def test_the_real_figure_passes_and_writes_all_its_files(tmp_path):
    run = figures("fig1_inflation", "--check", cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"ok, (\d\d) of \1 claims hold", run.stdout)
    folder = tmp_path / "output/quick/mathieson2012/fig1_inflation"
    assert (folder / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert "image/png" in (folder / "fig1_inflation.ipynb").read_text()
    assert set(rs.load_tables(folder)["qq"]["genealogies"]) == {20_000}
    assert json.loads((folder / "run.json").read_text())["parameters"]["seed"] == 1


def test_fast_migration_passed_off_as_the_default_fails(tmp_path):
    notebook = edited_figure_1(tmp_path, "migration = 0.01", "migration = 10.0")
    run = figures(notebook, "--check", "-p", "genealogies", 1000, cwd=tmp_path)
    assert run.returncode == 1
    assert re.search(r"common ancestor: expected 59068 ± .*, got 8\d\d.*, outside by", run.stdout)
    assert "[stored] table qq" in run.stdout


def test_half_the_risk_fails(tmp_path):
    run = figures("fig1_inflation", "--check", "-p", "height", 0.5, cwd=tmp_path)
    assert run.returncode == 1
    assert re.search(r"sharp risk: QQ curve of rare .* expected 9.19 ± .* outside by", run.stdout)
    assert "common ancestor" not in run.stdout


def test_an_exception_in_a_widget_callback_fails(tmp_path):
    start = "def simulate(migration, size, **risk):\n"
    fault = "    if risk['width'] != width:\n        raise KeyError('only after a move')\n"
    run = figures(edited_figure_1(tmp_path, start, start + fault), "--check", cwd=tmp_path)
    assert run.returncode == 1
    assert "KeyError: 'only after a move'" in run.stdout
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize("notebook", figure_notebooks(), ids=lambda notebook: notebook.name)
def test_the_stored_figure_is_at_the_papers_scale_and_holds_every_claim(notebook):
    record = json.loads((notebook.stored / "run.json").read_text())
    assert record["parameters"] == notebook.parameters("paper", {})
    claims = figure_claims(notebook.name, rs.load_tables(notebook.stored))
    assert claims and [claim.complaint for claim in claims if not claim.holds] == []


def test_a_small_drift_or_a_lost_row_fails_against_the_stored_tables():
    stored = rs.load_tables(FIGURE_1.stored)
    qq = stored["qq"]

    def failures(**changed):
        return [c.complaint for c in stored_claims(stored | changed, stored) if not c.holds]

    assert failures() == []
    assert "outside by" in failures(qq=qq.assign(observed=qq["observed"] * 1.005))[0]
    assert "no such value" in failures(qq=qq.iloc[1:])[0]
