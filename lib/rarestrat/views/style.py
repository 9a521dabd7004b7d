"""Colours and labels that keep one meaning across the suite; all are colour-blind safe."""

from rarestrat.frequency import LOW, RARE

INK = "#222222"
NULL = "#777777"
RISK_COLOURMAP = "Greys"

CLASS_COLOURS = {"rare": "#D55E00", "low": "#009E73", "common": "#0072B2"}
CLASS_LABELS = {
    "rare": f"rare (≤ {RARE:.0%})",
    "low": f"low ({RARE:.0%}–{LOW:.0%})",
    "common": f"common (> {LOW:.0%})",
}

# Light to dark, for a quantity that increases: a significance level, a number of variants.
ORDERED_COLOURS = ("#D4B9DA", "#AE7FC4", "#7B3FA0", "#3F1060")

# Plain text, because mathtext is slow and cannot be parsed from two threads at once.
EXPECTED = "Expected −log₁₀ P"
OBSERVED = "Observed −log₁₀ P"
