"""Each exercise's right answer, and a hint for each usual wrong one."""

import html
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarestrat import _validate
from rarestrat.association.scan import association_scan
from rarestrat.course import data
from rarestrat.structure.relatedness import pca


@dataclass(frozen=True)
class Key:
    answer: float | str
    lesson: str
    hints: dict[Any, str]  # by wrong answer


@dataclass(frozen=True)
class Feedback:
    correct: bool
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        colour = "#009E73" if self.correct else "#D55E00"
        return (
            f"<p style='border-left: 4px solid {colour}; padding: 4px "
            f"10px'>{html.escape(self.text)}</p>"
        )


def _slope() -> Key:
    towns = data.two_towns()
    raw, fit = (
        association_scan(towns["copies"], towns["height"], covariates=x).iloc[0]
        for x in (None, towns["hill"])
    )
    hints = {
        raw["beta"]: "That slope still mixes the towns. Pass the town as `covariates`.",
        fit["p_value"]: "That is the P-value. The slope is in the column `beta`.",
    }
    return Key(fit["beta"], "Within a town, the allele says nothing about height.", hints)


def _by_chance() -> Key:
    hints = {
        0: "Null P-values are spread evenly from 0 to 1, so some are small.",
        0.001: "That is the chance for one test. How many tests are there?",
        500: "That is the number below 0.05.",
    }
    return Key(10_000 * 0.001, "So the 10th smallest P-value should be near 0.001.", hints)


def _tenth() -> Key:
    study = data.country("sharp")
    p = np.sort(association_scan(study.genotypes, study.trait)["p_value"])
    hints = {
        -np.log(p[9]): "That is the natural logarithm. Use np.log10.",
        -np.log10(p[0]): "That is the smallest P-value. Take the 10th smallest.",
        np.log10(p[9]): "Mind the minus sign.",
        p[9]: "That is the P-value itself. Take minus its log10.",
    }
    return Key(-np.log10(p[9]), "An honest study gives about 3.", hints)


def _inflated() -> Key:
    hints = {
        "common": "A common variant covers much of the map. How well can it match nine demes?",
        "both": "Which of the variants' maps above could match a patch of nine demes?",
    }
    return Key(
        "rare", "A variant is confounded with the risks whose maps look like its own.", hints
    )


def _explained() -> Key:
    pcs = pca(data.country().genotypes, 10).scores
    smooth, sharp = (data.country(x).trait - data.country().trait for x in ("smooth", "sharp"))

    def r2(values: Any) -> float:
        return float(np.sum((pcs.T @ values) ** 2) / (len(values) * values.var()))

    hints = {
        r2(smooth): "That is the smooth risk. Use the sharp one.",
        r2(data.country("sharp").trait): "That is the trait, with its noise. Use the risk itself.",
        1 - r2(sharp): "That is the share that is left. Give the share that is explained.",
    }
    return Key(
        r2(sharp),
        "The rest of the patch stays in the trait, to be matched by rare variants.",
        hints,
    )


def _markers() -> Key:
    hints = {
        1 / (2000 * 0.0001): "F_ST is set against a square root, so square it.",
        1 / 0.0001**2: "That is people x markers. Divide by the people.",
    }
    return Key(
        1 / (2000 * 0.0001**2), "With fewer, no number of PCs will see the two groups.", hints
    )


def _borrow() -> Key:
    hints = {
        "more": "Everyone borrowed is a control. With which cases can they be compared?",
        "less": "The correction takes away only what the borrowed controls added.",
    }
    return Key(
        "same", "Borrowed controls add power only as far as they are left uncorrected.", hints
    )


def _mystery(number: int) -> Key:
    signs = {
        "gradient": (
            "A gradient shows on the trait's map, lifts common variants most, and yields to PCs."
        ),
        "patch": (
            "A patch shows on the trait's map, resists PCs, and yields to the spatial correction."
        ),
        "plate": (
            "A bad plate stands out in the plates' means, and resists every correction but the "
            "plate."
        ),
        "gene": "A true effect is one variant far above an honest curve, under every correction.",
    }
    cause = data.cause_of(number)
    hints = {x: f"{text} Is that what you see?" for x, text in signs.items() if x != cause}
    return Key(cause, signs[cause], hints)


KEYS: dict[str, Callable[..., Key]] = {
    "slope": _slope,
    "by chance": _by_chance,
    "tenth": _tenth,
    "inflated": _inflated,
    "explained": _explained,
    "markers": _markers,
    "borrow": _borrow,
    "mystery": _mystery,
}


def check(exercise: str, answer: Any, **which: int) -> Feedback:
    """Say whether an answer is right. A number may be off by 2%."""
    find_key = KEYS[_validate.choice("exercise", exercise, KEYS)]
    if answer is ...:
        return Feedback(False, "Not answered yet: replace the three dots.")
    key = find_key(**which)
    given: Any
    if isinstance(key.answer, str):
        given = str(answer).strip().casefold()
        otherwise = f"Answer one of {', '.join(map(repr, sorted([key.answer, *key.hints])))}."
    else:
        try:
            given, otherwise = (
                float(np.asarray(answer).item()),
                "Read the question again, and look at each step's result.",
            )
        except TypeError, ValueError:
            return Feedback(False, "Not yet. The answer is a single number.")

    def matches(value: Any) -> bool:
        return (
            given == value if isinstance(given, str) else math.isclose(given, value, rel_tol=0.02)
        )

    if matches(key.answer):
        return Feedback(True, f"Right. {key.lesson}")
    hint = next((text for wrong, text in key.hints.items() if matches(wrong)), otherwise)
    return Feedback(False, f"Not yet. {hint}")
