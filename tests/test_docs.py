"""The manual's examples run, and its links and the notebooks' lead somewhere."""

import re

import pytest

from rarestrat.headless.catalogue import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/*/*.ipynb")]


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in p.read_text()], ids=str)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(example, names)
    assert "rs" in names


def test_no_link_is_broken():
    links = [
        path.parent / target
        for path in PAGES + NOTEBOOKS
        for target in re.findall(r"\]\(([\w./]+\.\w+|[\w./]+/)[)#]", path.read_text())
    ]
    assert len(links) > 20 and [link for link in links if not link.exists()] == []
