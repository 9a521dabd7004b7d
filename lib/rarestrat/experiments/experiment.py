"""An experiment: a simulation that can be tabulated at any point on its way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from rarestrat import _parallel, _validate

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Progress:
    """An experiment so far. Tables are made only for those who ask."""

    label: str
    share: float  # of the work, from 0 to 1
    tabulate: Callable[[], Tables]
    stored: bool = False  # read from a stored run, and not simulated now

    @classmethod
    def starting(cls, *names: str) -> Progress:
        """Empty tables, for a plot to answer with before slow work."""
        return cls("no result yet", 0, lambda: {name: pd.DataFrame() for name in names})

    @classmethod
    def counted(cls, done: int, planned: int, unit: str, tables: Callable[[], Tables]) -> Progress:
        return cls(f"{done:,} of {planned:,} {unit}", done / planned, tables)

    def __str__(self) -> str:
        return self.label

    def tables(self) -> Tables:
        return self.tabulate()


@dataclass(frozen=True)
class Experiment:
    """`run` it for its tables, or iterate over it for ever sharper `Progress`.

    `a + b` runs two side by side, and stacks the tables that have the same name.
    """

    steps: Callable[[], Iterator[Progress]]

    def __iter__(self) -> Iterator[Progress]:
        return self.steps()

    def run(self) -> Tables:
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        with _parallel.progress(total=1000, bar_format=layout) as bar:
            for latest in self:
                bar.update(int(1000 * latest.share) - bar.n)
        return latest.tables()

    def with_tables(self, **tables: pd.DataFrame) -> Experiment:
        """The same experiment, with these finished tables beside its own."""

        def steps() -> Iterator[Progress]:
            fixed = Progress("", 1, tables.copy)
            return (replace(each, tabulate=_joined(each, fixed).tabulate) for each in self)

        return Experiment(steps)

    def labelled(self, **columns: Any) -> Experiment:
        """The same experiment, with these constant columns at the front of each table."""

        def tables(progress: Progress) -> Tables:
            return {
                name: table.assign(**columns)[[*columns, *(x for x in table if x not in columns)]]
                for name, table in progress.tables().items()
            }

        return Experiment(lambda: (replace(x, tabulate=partial(tables, x)) for x in self))

    def __add__(self, other: Experiment) -> Experiment:
        return _side_by_side([self, other])


def sweep(name: str, values: Iterable[Any], experiment: Callable[[Any], Experiment]) -> Experiment:
    """`experiment(value)` for each value, side by side. Tables get the value as a first column."""
    each = _validate.listed(name, list(values))
    return _side_by_side([experiment(value).labelled(**{name: value}) for value in each])


def _side_by_side(experiments: list[Experiment]) -> Experiment:
    def steps() -> Iterator[Progress]:
        streams = [iter(each) for each in experiments]
        latest = [next(stream) for stream in streams]
        yield _joined(*latest)
        while min(shares := [each.share for each in latest]) < 1:
            behind = shares.index(min(shares))
            latest[behind] = next(streams[behind])
            yield _joined(*latest)
        for stream in streams:
            next(stream, None)  # so that it lets go of its workers

    return Experiment(steps)


def _joined(*parts: Progress) -> Progress:
    def tables() -> Tables:
        pieces: dict[str, list[pd.DataFrame]] = {}
        for part in parts:
            for name, table in part.tables().items():
                pieces.setdefault(name, []).append(table)
        return {
            name: pd.concat([x for x in some if len(x)] or some, ignore_index=True)
            for name, some in pieces.items()
        }

    label = " and ".join(dict.fromkeys(map(str, sorted(parts, key=lambda part: part.stored))))
    share = sum(part.share for part in parts) / len(parts)
    return Progress(label, share, tables, all(part.stored for part in parts))
