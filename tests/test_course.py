"""The practical's solutions pass its checks, and wrong answers do not."""

import nbformat
import numpy as np
import pandas as pd
import pytest

import rarestrat as rs
from rarestrat import course
from rarestrat.course import data, exercises
from rarestrat.headless import handout
from rarestrat.headless.catalogue import ROOT


def executed(path, **replaced):
    names = {}
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= replaced
    if "explorer" in names:
        names["explorer"].close()
    return names


@pytest.mark.parametrize(
    ("path", "correct"), [(handout.SOLUTIONS, True), (handout.PRACTICAL, False)]
)
def test_the_solutions_pass_every_check_and_the_blanks_none(path, correct):
    results = {}

    def check(name, answer, **which):
        results[name] = course.check(name, answer, **which).correct

    executed(path, check=check)
    assert results == dict.fromkeys(exercises.KEYS, correct)


def test_the_handout_is_made_from_the_solutions():
    assert nbformat.read(handout.PRACTICAL, as_version=4) == handout.handout(), "run: make course"
    assert "solution" not in handout.PRACTICAL.read_text()


@pytest.mark.parametrize("name", exercises.KEYS)
def test_each_usual_mistake_gets_its_own_hint_and_nonsense_is_rejected(name):
    which = {"number": 2} if name == "mystery" else {}
    for wrong, hint in exercises.KEYS[name](**which).hints.items():
        assert course.check(name, wrong, **which) == exercises.Feedback(False, f"Not yet. {hint}")
    for nonsense in (None, "perhaps", [1, 2], np.nan, 1e9):
        assert not course.check(name, nonsense, **which).correct


@pytest.mark.parametrize("number", range(1, 13))
def test_each_mystery_can_be_solved_with_what_was_taught(number):
    study = course.mystery(number)
    scanner = rs.Scanner(study.genotypes)

    def is_inflated(*correction, **options):
        return (
            scanner.scan(study.trait, *correction, **options)["p_value"].nsmallest(30).max() < 1e-4
        )

    assert scanner.scan(study.trait)["p_value"].min() < 1e-8
    remedies = {
        "gene": not is_inflated(),
        "plate": not is_inflated(covariates=pd.get_dummies(study.plate)),
        "gradient": not is_inflated("pca"),
        "patch": not is_inflated("spatial", coordinates=study.coordinates),
    }
    assert next(cause for cause, works in remedies.items() if works) == data.cause_of(number)


def test_the_start_page_leads_to_every_notebook():
    start = ROOT / "notebooks/00_start_here.ipynb"
    others = [
        path.relative_to(start.parent).as_posix() for path in ROOT.glob("notebooks/[!.]*/*.ipynb")
    ]
    assert len(others) > 19 and [x for x in others if f"({x})" not in start.read_text()] == []


def test_the_audit_notebook_finds_the_example_s_patch():
    words = " ".join(
        executed(ROOT / "notebooks/audit/your_cohort.ipynb")["tables"]["verdict"]["text"]
    )
    assert "are stratified" in words and "Test the trait with" in words and "with PCs" not in words
