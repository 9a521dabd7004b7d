"""Controls for the explorer. Each is named after the notebook parameter that it moves.

Widgets clamp a value outside their range in silence, so a control refuses one first.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import ipywidgets
import traitlets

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
        common: dict[str, Any] = {
            "value": self.value,
            "step": self.step,
            "continuous_update": False,
        }
        common |= _labelled(self.name)
        if self.log:
            low, high = math.log10(self.low), math.log10(self.high)
            return ipywidgets.FloatLogSlider(min=low, max=high, **common)
        kind = ipywidgets.IntSlider if self._whole else ipywidgets.FloatSlider
        return kind(min=self.low, max=self.high, **common)


@dataclass(frozen=True)
class Steps:
    """A slider that stops only at these numbers, and at its starting `value`."""

    name: str
    value: float
    options: Sequence[float]

    def __post_init__(self) -> None:
        _validate.number(self.name, self.value, min(self.options), max(self.options))
        object.__setattr__(self, "options", sorted({*self.options, self.value}))

    @property
    def extremes(self) -> list[float]:
        return [end for end in (self.options[-1], self.options[0]) if end != self.value]

    def widget(self) -> ipywidgets.ValueWidget:
        options = [(f"{option:,g}", option) for option in self.options]
        return ipywidgets.SelectionSlider(
            value=self.value, options=options, continuous_update=False, **_labelled(self.name)
        )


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
        return ipywidgets.Dropdown(value=self.value, options=self.options, **_labelled(self.name))


@dataclass(frozen=True)
class Choices:
    """Any of several names, as tick boxes. The value is a tuple."""

    name: str
    value: Sequence[str]
    options: Sequence[str]

    def __post_init__(self) -> None:
        ticked = [_validate.choice(self.name, each, self.options) for each in self.value]
        object.__setattr__(self, "value", tuple(x for x in self.options if x in ticked))

    @property
    def extremes(self) -> list[tuple[str, ...]]:
        return [
            each for each in (tuple(self.options), tuple(self.options[:1])) if each != self.value
        ]

    def widget(self) -> ipywidgets.ValueWidget:
        return _TickBoxes(self.options, self.value)


@dataclass(frozen=True)
class Button:
    """A count that each press raises by one, such as the number of a random draw."""

    name: str
    value: int
    text: str

    def __post_init__(self) -> None:
        _validate.whole_number(self.name, self.value, 0)

    @property
    def extremes(self) -> list[int]:
        return [self.value + 1]

    def widget(self) -> ipywidgets.ValueWidget:
        button = _Counter(description=self.text, value=self.value, layout={"width": "98%"})
        button.on_click(lambda _: setattr(button, "value", button.value + 1))
        return button


@dataclass(frozen=True)
class Paint:
    """Cells of a `size` x `size` map, painted by hand. Cell (i, j) is number i x size + j."""

    name: str
    value: Sequence[int]
    size: int = 20

    def __post_init__(self) -> None:
        cells = {_validate.whole_number("a cell", x, 0, self.size**2 - 1) for x in self.value}
        object.__setattr__(self, "value", tuple(sorted(cells)))

    @property
    def extremes(self) -> list[tuple[int, ...]]:
        return [each for each in (tuple(range(self.size)), ()) if each != self.value]

    def widget(self) -> ipywidgets.ValueWidget:
        from rarestrat.views.painter import Painter  # slow to import

        return Painter(value=self.value, size=self.size)


Control = Slider | Steps | Choice | Choices | Button | Paint


class _Counter(ipywidgets.Button, ipywidgets.ValueWidget):
    value = traitlets.Int()


class _TickBoxes(ipywidgets.Box, ipywidgets.ValueWidget):
    def __init__(self, options: Sequence[str], value: Sequence[str]) -> None:
        width = "48%" if len(options) > 8 else "98%"
        look = {"indent": False, "layout": {"width": width, "height": "20px", "margin": "0"}}
        self._boxes = {
            option: ipywidgets.Checkbox(option in value, description=_spaced(option), **look)
            for option in options
        }
        self._setting = False
        layout = {"flex_flow": "row wrap", "margin": "4px 0 10px 8px", "overflow": "hidden"}
        super().__init__(list(self._boxes.values()), value=value, layout=layout)
        for box in self._boxes.values():
            box.observe(self._read_boxes, "value")
        self.observe(self._set_boxes, "value")

    def _read_boxes(self, _: Any) -> None:
        if not self._setting:
            self.value = tuple(option for option, box in self._boxes.items() if box.value)

    def _set_boxes(self, _: Any) -> None:
        self._setting = True
        for option, box in self._boxes.items():
            box.value = option in self.value
        self._setting = False


def _labelled(name: str) -> dict[str, Any]:
    style = {"description_width": "92px"}
    return {"description": _spaced(name), "style": style, "layout": {"width": "98%"}}


def _spaced(name: str) -> str:
    return name.replace("_", " ")
