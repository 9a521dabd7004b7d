"""Colours and labels that keep one meaning across the suite; all are colour-blind safe."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex

from rarestrat.frequency import BOUNDS

INK = "#222222"
NULL = "#777777"
RISK_COLOURMAP = "Greys"

CLASS_COLOURS = {"rare": "#D55E00", "low": "#009E73", "common": "#0072B2"}

STATUS_COLOURS = {"cases": "#882255", "controls": "#6699CC"}
TEST_FAMILIES = {  # family: its tests, colour
    "burden": (("cast", "sum", "asum"), "#997700"),
    "KBAC": (("kbac",), "#777777"),
    "variance": (("skat", "skat_o"), "#004488"),
    "position": (("podkat", "doestrare"), "#117733"),
}

CORRECTIONS = {  # label, colour
    "none": ("uncorrected", INK),
    "genomic_control": ("genomic control", "#DDAA33"),
    "pca": ("PCA", "#56B4E9"),
    "rare_pca": ("rare PCA", "#CC79A7"),
    "mixed_model": ("mixed model", "#332288"),
    "mixed_model_null": ("mixed model, null fit", "#44AA99"),
    "pca_model": ("PCs in the model", "#56B4E9"),
    "pca_permutation": ("PCs in the permutations", "#1F5FBF"),
    "all_variant_pca": ("all-variant PCs", "#EE3377"),
    "true_origin": ("true origin", "#999933"),
    "spatial": ("spatial", "#CC3311"),
    "pca_100": ("100 PCs", "#2F7FA8"),
    "lmm_select": ("FaST-LMM-Select", "#117733"),
    "few_copy_pca": ("PCs of 2 to 4 copies", "#AA4499"),
    "locperm": ("LocPerm", "#EE7733"),
    "true_risk": ("true risk", "#999933"),
    "shuffled": ("shuffled trait", "#AAAAAA"),
    "no_external": ("no external controls", "#8C510A"),
    "drop_external": ("B dropped", "#8C510A"),
}
POPULATIONS = ("#E69F00", "#5D3A9B")

_ORDERED = LinearSegmentedColormap.from_list(
    "ordered", ["#3F1060", "#7B3FA0", "#AE7FC4", "#D4B9DA"]
)

# Plain text, because mathtext is slow and cannot be parsed from two threads at once.
EXPECTED = "Expected −log₁₀ P"
OBSERVED = "Observed −log₁₀ P"


def correction(name: str) -> tuple[str, str]:
    """The label and the colour of a correction; a user's own is grey."""
    return CORRECTIONS.get(name, (name, NULL))


def ordered_colours(count: int) -> list[str]:
    """Light to dark, for a quantity that increases: a significance level, a number of variants."""
    return [to_hex(_ORDERED(shade)) for shade in np.linspace(0, 1, count)][::-1]


def class_labels(bounds: Sequence[float] = BOUNDS) -> dict[str, str]:
    rare, low = (f"{100 * bound:.3g}%" for bound in bounds)
    return {"rare": f"rare (≤ {rare})", "low": f"low ({rare}–{low})", "common": f"common (> {low})"}
