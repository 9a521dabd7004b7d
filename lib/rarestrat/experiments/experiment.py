"""An experiment: a simulation that can be tabulated at any point on its way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from rarestrat import _parallel

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Progress:
    """An experiment so far. Tables are made only for those who ask."""

    label: str
    share: float  # of the work, from 0 to 1
    tabulate: Callable[[], Tables]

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

    def __add__(self, other: Experiment) -> Experiment:
        def steps() -> Iterator[Progress]:
            streams = [iter(self), iter(other)]
            latest = [next(stream) for stream in streams]
            yield _joined(*latest)
            while min(each.share for each in latest) < 1:
                behind = int(latest[1].share < latest[0].share)
                latest[behind] = next(streams[behind])
                yield _joined(*latest)

        return Experiment(steps)


def _joined(first: Progress, second: Progress) -> Progress:
    def tables() -> Tables:
        stacked = first.tables()
        for name, table in second.tables().items():
            both = [stacked[name], table] if name in stacked else [table]
            stacked[name] = pd.concat(both, ignore_index=True)
        return stacked

    return Progress(f"{first} and {second}", (first.share + second.share) / 2, tables)
