"""Running the command as a user does, on the real notebook or an edited copy."""

import os
import subprocess
import sys

import nbformat

from rarestrat.headless.catalogue import figure_notebooks

# CI points this at its installs of the wheel and of the git URL.
COMMAND = [os.environ.get("RARESTRAT_TEST_PYTHON", sys.executable), "-m", "rarestrat"]
FIGURE_1 = figure_notebooks(["fig1_inflation"])[0]


def figures(*arguments, cwd, **options):
    command = [*COMMAND, "figures", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, **options)


def edited_figure_1(folder, old, new):
    book = nbformat.read(FIGURE_1.path, as_version=4)
    (cell,) = (cell for cell in book.cells if cell.cell_type == "code" and old in cell.source)
    cell.source = cell.source.replace(old, new)
    return _written(book, folder / "mathieson2012" / FIGURE_1.path.name)


def small_notebook(folder, parameters, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in (parameters, *sources)]
    cells[0].source += '\noutput_dir = ""'
    cells[0].metadata.tags = ["parameters"]
    metadata = nbformat.read(FIGURE_1.path, as_version=4).metadata
    book = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
    return _written(book, folder / "toy" / "fig_toy.ipynb")


def _written(book, path):
    path.parent.mkdir(exist_ok=True)
    nbformat.write(book, path)
    return path
