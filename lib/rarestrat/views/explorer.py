"""The explorer, which joins controls to a plot in every notebook.

Work runs on a thread of its own, so the controls never freeze. A move draws a rough picture at
once, sharpens it in place, and abandons whatever the previous move had started.
"""

import html
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import ipywidgets

from rarestrat import _parallel, _validate
from rarestrat.views.controls import Control
from rarestrat.views.sheet import Plot, Sheet, Tables

FIRST_PICTURE_SECONDS = 0.015  # of simulation before anything is drawn
REDRAW_SECONDS = 0.5

_open_explorers: weakref.WeakSet[Explorer] = weakref.WeakSet()


@dataclass
class _Run:
    """The work that one move asks for."""

    settings: dict[str, Any]
    pictured: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


class Explorer(ipywidgets.Box):
    """A live figure.

    `simulate` takes the controls' values by name and yields ever better results, the first of
    them soon; an `Experiment` does. `str(result)` says how far it has come. `result.tables()` is
    called only for results that are drawn, and `plot` draws those tables on a `Sheet`. Stale work
    is dropped between results, and between the library's chunks.
    """

    def __init__(
        self,
        controls: Sequence[Control],
        simulate: Callable[..., Iterable[Any]],
        plot: Plot,
    ) -> None:
        self.specifications = list(controls)
        self._starting = {control.name: control.value for control in controls}
        self._simulate, self._plot = simulate, plot
        self.controls = {control.name: control.widget() for control in controls}
        self.picture = ipywidgets.Image(format="png", layout={"width": "100%", "margin": "0"})
        self.status = ipywidgets.HTML()
        self.reset_button = ipywidgets.Button(description="Reset", tooltip="Back to the start")
        self.pin_button = ipywidgets.ToggleButton(
            description="Pin to compare", tooltip="Keep these curves as a faint reference"
        )
        self.sheet = Sheet()
        self.tables: Tables = {}
        self._shown: dict[str, Any] = {}
        self._pinned: dict[str, Any] | None = None
        self._progress = ""
        self._setting_several = False
        self._drawing = threading.RLock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="explorer")
        super().__init__(self._columns(), layout={"flex_flow": "row wrap"})

        for widget in self.controls.values():
            widget.observe(lambda _: self._start(), "value")
        self.reset_button.on_click(lambda _: self.reset())
        self.pin_button.observe(lambda change: self._pin(change["new"]), "value")
        _open_explorers.add(self)
        self._start()
        self.wait(sharp=False)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: widget.value for name, widget in self.controls.items()}

    def move(self, **values: Any) -> None:
        """Set several controls as one move. A value outside a control's range is refused."""
        known = {control.name: control for control in self.specifications}
        for name, value in values.items():
            control = known[_validate.choice("control", name, known)]
            values[name] = replace(control, value=value).value
        self._setting_several = True
        try:
            for name, value in values.items():
                self.controls[name].value = value
        finally:
            self._setting_several = False
        self._start()

    def reset(self) -> None:
        """Return every control to its starting value. Pinned curves stay."""
        self.move(**self._starting)

    def wait(self, *, sharp: bool = True) -> None:
        """Block until the picture is final, or only first drawn, and raise any error in it."""
        run = self._run
        (run.ended if sharp else run.pictured).wait()
        if run.error:
            raise run.error

    def exercise(self) -> None:
        """Move each control once and come back, raising any error that this causes."""
        for control in self.specifications:
            for value in control.extremes[:1]:
                self.move(**{**self._starting, control.name: value})
                self.wait(sharp=False)
        self.reset()
        self.wait(sharp=False)

    def close(self) -> None:
        """Drop the work under way, and take the explorer off the page."""
        self._run = _Run({})
        self._run.pictured.set()
        self._run.ended.set()
        _open_explorers.discard(self)
        super().close()

    def _columns(self) -> list[ipywidgets.Widget]:
        buttons = ipywidgets.HBox([self.reset_button, self.pin_button], layout={"margin": "8px 0"})
        panel = [*self.controls.values(), buttons, self.status]
        return [
            ipywidgets.VBox(panel, layout={"flex": "0 0 310px"}),
            ipywidgets.VBox([self.picture], layout={"flex": "1 1 480px", "max_width": "1000px"}),
        ]

    def _start(self) -> None:
        if not self._setting_several:
            self._run = run = _Run(self.settings)
            self._write_status("Updating…")
            self._worker.submit(self._work, run)

    def _work(self, run: _Run) -> None:
        _parallel.is_stale.set(lambda: run is not self._run)
        try:
            if run is self._run:
                self._sharpen(run)
        except _parallel.Abandoned:
            pass
        except Exception as error:  # Jupyter would hide it, and leave the old picture up
            run.error = error
            if run is self._run:
                self._show_error(error)
        finally:
            run.pictured.set()
            run.ended.set()

    def _sharpen(self, run: _Run) -> None:
        due = time.perf_counter() + FIRST_PICTURE_SECONDS
        undrawn = None
        for undrawn in self._simulate(**run.settings):
            if run is not self._run:
                return
            if time.perf_counter() >= due:
                self._show(run, undrawn, "Sharpening…")
                undrawn, due = None, time.perf_counter() + REDRAW_SECONDS
        if undrawn is not None:
            self._show(run, undrawn, "Done.")
        elif not run.pictured.is_set() and run is self._run:
            raise ValueError("simulate yielded no result")
        elif run is self._run:
            self._write_status("Done.")

    def _show(self, run: _Run, result: Any, state: str) -> None:
        tables = result.tables()
        with self._drawing:
            if run is not self._run:
                return
            self.tables, self._shown = tables, run.settings
            stored = getattr(result, "stored", False)
            self._progress = str(result).capitalize() if stored else f"Fresh run, {result}"
            self.sheet.caption.set_text(self._progress)
            self._draw()
            self._write_status(state if run is self._run else "Updating…")
        run.pictured.set()

    def _draw(self) -> None:
        self._plot(self.tables, self.sheet)
        self.picture.value = self.sheet.figure.png()
        self.picture.layout.display = None

    def _pin(self, keep: bool) -> None:
        with self._drawing:
            self.sheet.pin(keep and bool(self.tables))
            self._pinned = self._shown if keep and self.tables else None
            self.pin_button.description = "Unpin" if keep else "Pin to compare"
            if self.tables:
                self._draw()
                self._write_status(self._state)

    def _show_error(self, error: Exception) -> None:
        with self._drawing:
            self.tables, self._shown = {}, {}
            self.picture.layout.display = "none"
            self.picture.value = b""
            message = html.escape(f"{type(error).__name__}: {error}")
            self.status.value = _paragraphs([f"<b style='color: #c62828'>{message}</b>"])

    def _write_status(self, state: str) -> None:
        """Label the picture that is up, which may be older than the controls."""
        self._state = state
        lines = [f"<b>{state}</b>"]
        if self._shown:
            lines[0] += f" {html.escape(self._progress)}."
            lines.append(f"Showing {_described(self._shown)}.")
        if self._pinned is not None:
            changed = {k: v for k, v in self._pinned.items() if v != self._shown.get(k)}
            lines.append(f"Pinned (faint): {_described(changed) or 'the same settings'}.")
        self.status.value = _paragraphs(lines)


def exercise_explorers() -> None:
    """Move every control of every explorer in this kernel; `figures --check` ends with this."""
    for explorer in list(_open_explorers):
        explorer.exercise()


def _described(settings: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, tuple) and len(value) > 6:
            return f"{len(value)} chosen"
        if isinstance(value, tuple):
            return " + ".join(map(shown, value)) or "none"
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    return html.escape(", ".join(f"{name} = {shown(value)}" for name, value in settings.items()))


def _paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p style='line-height: 1.35; margin: 0 8px 6px 2px'>{x}</p>" for x in lines)
