"""Controls for the explorer. Each is named after the notebook parameter that it moves.

Widgets clamp a value outside their range in silence, so a control refuses one first.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import ipywidgets

from rarestrat import _validate


@dataclass(frozen=True)
class Slider:
    """A number from `low` to `high`: whole if `step` is an int. With `log`, steps are decades."""

    name: str
    value: float
    low: float
    high: float
    _: KW_ONLY
    step: float = 1
    log: bool = False

    def __post_init__(self) -> None:
        check: Any = _validate.whole_number if self._whole else _validate.number
        check(self.name, self.value, self.low, self.high)

    @property
    def _whole(self) -> bool:
        return isinstance(self.step, int) and not self.log

    @property
    def extremes(self) -> list[float]:
        """The settings furthest from the start, for exercising the control."""
        return [end for end in (self.high, self.low) if end != self.value]

    def widget(self) -> ipywidgets.ValueWidget:
        common = {"value": self.value, "step": self.step, "continuous_update": False}
        if self.log:
            low, high = math.log10(self.low), math.log10(self.high)
            return ipywidgets.FloatLogSlider(min=low, max=high, **common)
        kind = ipywidgets.IntSlider if self._whole else ipywidgets.FloatSlider
        return kind(min=self.low, max=self.high, **common)


@dataclass(frozen=True)
class Choice:
    """One of several names."""

    name: str
    value: str
    options: Sequence[str]

    def __post_init__(self) -> None:
        _validate.choice(self.name, self.value, self.options)

    @property
    def extremes(self) -> list[str]:
        return [option for option in self.options if option != self.value]

    def widget(self) -> ipywidgets.ValueWidget:
        return ipywidgets.Dropdown(value=self.value, options=list(self.options))


Control = Slider | Choice
