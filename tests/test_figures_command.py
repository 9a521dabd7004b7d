"""Parameters, kernels, interruptions and the safety of what is already on disk."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rarestrat as rs
from commands import COMMAND, FIGURE_1, figures, small_notebook
from rarestrat.cli import main
from rarestrat.headless.catalogue import ROOT, FigureNotebook
from rarestrat.headless.lab import copy_notebooks

WRITE = "import pathlib, sys\npathlib.Path(output_dir, 'note.txt').write_text(repr({}))"


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "fig1_inflaton",
            "unknown figure 'fig1_inflaton' (did you mean 'fig1_inflation'?); valid:",
        ),
        ("-p migraton 1", "unknown parameter 'migraton' (did you mean 'migration'?); valid:"),
        ("-p migration fast", "migration must be a number, such as 0.01; got 'fast'"),
        ("-p migration nan", "migration must be a finite number"),
        ("-p size 2.5", "size must be a whole number"),
        ("-p size [3,4]", "size must be a number"),
        ("--jobs 0", "--jobs must be a whole number of at least 1"),
    ],
)
def test_bad_usage_is_refused_before_any_kernel_starts(arguments, message, capsys, tmp_path):
    assert main(["figures", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("value", ["0", "50"])
def test_a_value_outside_a_sliders_range_is_an_error(value, tmp_path):
    run = figures("fig1_inflation", "-p", "migration", value, cwd=tmp_path)
    assert run.returncode == 1
    assert f"migration must be a number from 0.001 to 10; got {value}" in run.stdout
    assert not list(tmp_path.iterdir())


def test_text_is_parsed_as_the_kind_of_value_that_the_default_is(tmp_path):
    source = "a = 0.5\nb = [1, 2]\nc = True\nd = 'x'\ne = 10  # paper: 1_000\nf = ['u']"
    notebook = FigureNotebook(small_notebook(tmp_path, source))
    given = {"a": "1e-2", "b": "[3,4]", "c": "False", "d": "007", "f": "['v', w]"}
    expected = {"a": 0.01, "b": [3, 4], "c": False, "d": "007", "e": 1000, "f": ["v", "w"]}
    assert notebook.parameters("paper", given) == expected
    assert repr(notebook.parameters("quick", {"e": "1e3", "b": "5 6"})["e"]) == "1000"
    with pytest.raises(ValueError, match="b must be a number"):
        notebook.parameters("quick", {"b": "3, four"})


def test_text_reaches_the_notebook_as_text(tmp_path):
    notebook = small_notebook(tmp_path, "label = 'x'", WRITE.format("label"))
    text = 'a"; raise SystemExit # \\ é'
    assert figures(notebook, "-p", "label", text, "--out", "out", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out/toy/fig_toy/note.txt").read_text() == repr(text)


@pytest.mark.parametrize("arguments", ["--scale quick", "--scale paper -p migration 1"])
def test_a_paper_scale_result_is_never_overwritten_by_another_run(arguments, tmp_path, capsys):
    shutil.copytree(FIGURE_1.stored, FIGURE_1.folder(tmp_path))
    before = files_under(tmp_path)
    assert main(["figures", "fig1_inflation", *arguments.split(), "--out", str(tmp_path)]) == 2
    assert "holds a paper-scale result" in capsys.readouterr().err
    with pytest.raises(ValueError, match="holds a recorded run"):
        rs.save_figure(rs.Sheet().figure, {}, FIGURE_1.folder(tmp_path))
    assert files_under(tmp_path) == before


def test_a_result_in_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match="has format 2; this release reads format 1"):
        rs.load_tables(tmp_path)


def test_an_error_swallowed_by_an_output_widget_fails_the_run(tmp_path):
    source = "import ipywidgets\nipywidgets.interact(lambda x: 1 / x, x=0)"
    run = figures(small_notebook(tmp_path, "a = 1", source), cwd=tmp_path)
    assert run.returncode == 1
    assert "in a widget: ZeroDivisionError" in run.stdout


def test_notebooks_run_on_this_interpreter_despite_a_users_own_kernel(tmp_path):
    theirs = tmp_path / "jupyter/kernels/python3"
    theirs.mkdir(parents=True)
    (theirs / "kernel.json").write_text(json.dumps({"argv": ["false"], "language": "python"}))
    folder = str(tmp_path / "jupyter")
    settings = {"JUPYTER_PATH": folder, "JUPYTER_DATA_DIR": folder, "JUPYTER_PREFER_ENV_PATH": "0"}
    notebook = small_notebook(tmp_path, "a = 1", WRITE.format("sys.executable"))
    assert figures(notebook, cwd=tmp_path, env=os.environ | settings).returncode == 0
    assert (tmp_path / "output/quick/toy/fig_toy/note.txt").read_text() == repr(sys.executable)


def test_it_runs_from_an_unwritable_installation_and_home(tmp_path):
    # A file in a folder's place blocks writing even for root, who ignores permissions.
    package, home = tmp_path / "site/rarestrat", tmp_path / "blocked/home"
    shutil.copytree(ROOT / "lib/rarestrat", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "notebooks", package / "notebooks")
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    home.parent.touch()
    before = files_under(package)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(package.parent)}
    which = [sys.executable, "-c", "import rarestrat; print(rarestrat.__file__)"]
    assert str(package) in subprocess.check_output(which, env=environment, text=True)
    run = figures("fig1_inflation", "-p", "genealogies", 100, cwd=tmp_path, env=environment)
    assert run.returncode == 0, run.stdout + run.stderr
    assert FIGURE_1.folder(tmp_path / "output/quick").joinpath("figure.png").exists()
    assert files_under(package) == before


def test_an_unwritable_output_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    run = figures("fig1_inflation", "--out", "file/out", cwd=tmp_path)
    assert run.returncode == 2
    assert "cannot write to" in run.stderr and "Traceback" not in run.stderr


ENDLESS = """
import os, pathlib, rarestrat as rs
stream = rs.stream_inflation(rs.Lattice().genealogies(10**8), rs.risk_map("sharp"))
next(stream)
pathlib.Path("pid.tmp").write_text(str(os.getpid()))
os.rename("pid.tmp", "pid")
for _ in stream:
    pass
"""


def interrupted(command, folder):
    """Press Ctrl-C once the endless run is under way; the time limit only catches a hang."""
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (folder / "pid").exists():
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            return process.communicate(timeout=30)[1], process.returncode
        finally:
            process.kill()


def test_ctrl_c_stops_the_command_and_its_kernel_and_keeps_the_old_output(tmp_path):
    notebook = small_notebook(tmp_path, "a = 1", WRITE.format("'new'"), ENDLESS)
    old = tmp_path / "output/quick/toy/fig_toy/note.txt"
    old.parent.mkdir(parents=True)
    old.write_text("old")
    errors, code = interrupted([*COMMAND, "figures", str(notebook)], tmp_path)
    assert code == 130 and "Traceback" not in errors
    assert list(old.parent.iterdir()) == [old] and old.read_text() == "old"
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_ctrl_c_stops_a_library_call(tmp_path):
    errors, _ = interrupted([sys.executable, "-c", ENDLESS], tmp_path)
    assert "KeyboardInterrupt" in errors


def test_copying_the_notebooks_keeps_a_users_edits(tmp_path):
    mine = tmp_path / FIGURE_1.path.relative_to(ROOT)
    mine.parent.mkdir(parents=True)
    mine.write_text("edited")
    copy_notebooks(tmp_path)
    assert mine.read_text() == "edited"
    assert Path(tmp_path, FIGURE_1.stored.relative_to(ROOT), "figure.png").exists()
