"""The practical's data, and the checks of its exercises."""

from rarestrat.course.data import country, mystery, two_towns
from rarestrat.course.exercises import check

__all__ = ["check", "country", "mystery", "two_towns"]
