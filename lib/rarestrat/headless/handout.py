"""The students' notebook, made from the solutions: python -m rarestrat.headless.handout"""

import re

import nbformat

from rarestrat.headless.catalogue import ROOT

SOLUTIONS = ROOT / "notebooks/course/solutions.ipynb"
PRACTICAL = SOLUTIONS.with_name("practical.ipynb")


def handout() -> nbformat.NotebookNode:
    """Each line `name = value  # solution` loses its value, and cells tagged "solution" go."""
    book = nbformat.read(SOLUTIONS, as_version=4)
    book.cells = [cell for cell in book.cells if "solution" not in cell.metadata.get("tags", [])]
    for cell in book.cells:
        cell.source = re.sub(r"(?m)^(\w+) = .*# solution$", r"\1 = ...  # your answer", cell.source)
    return book


if __name__ == "__main__":
    nbformat.write(handout(), PRACTICAL)
