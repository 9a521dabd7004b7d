"""QQ and inflation curves under non-genetic risk, free of trait noise and of mutation noise.

The paper draws mutations, draws a fresh trait for each and sorts the P-values. Here every
branch of every genealogy is weighted by its length, and the law of its t statistic is
integrated. The curves are the same in expectation, and only the genealogies remain random.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _parallel, _validate
from rarestrat._intervals import BATCHES, jackknifed, leave_one_out
from rarestrat.experiments.branch_tally import running_tally
from rarestrat.experiments.risks import Risks, centred_risks, named_risks
from rarestrat.experiments.signal_law import MAX_LEVEL, SignalLaw
from rarestrat.frequency import CLASSES, frequency_class
from rarestrat.simulate.genealogies import Genealogies
from rarestrat.simulate.risk import risk_table

Floats = NDArray[np.float64]

QQ_LEVELS = tuple(step / 10 for step in range(61))
INFLATION_LEVELS = (1, 2, 3, 4)
_FREQUENCY_EDGES = np.geomspace(0.005, 0.5, 21)


class _Bins:
    """The groupings of minor allele counts, and the finest bins from which all are built."""

    def __init__(self, n: int) -> None:
        counts = np.arange(1, n // 2 + 1)
        maf = counts / n
        classes = frequency_class(maf)
        by_frequency = np.searchsorted(_FREQUENCY_EDGES[1:-1], maf)
        groupings = {
            "class": np.select([classes == name for name in CLASSES], range(len(CLASSES))),
            "frequency": np.where(maf >= _FREQUENCY_EDGES[0], by_frequency, -1),
            "count": np.ceil(np.log2(np.maximum(counts, 2))).astype(int),
        }
        _, first, fine = np.unique(
            np.column_stack(list(groupings.values())),
            axis=0,
            return_index=True,
            return_inverse=True,
        )
        fine = fine.ravel()
        derived = np.arange(n)
        self.of_derived_count = fine[np.minimum(derived, n - derived) - 1]
        self._fewest = counts[first]
        self._most = self._fewest + np.bincount(fine) - 1
        self._labels = {name: labels[first] for name, labels in groupings.items()}

    def groups(self, by: str) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
        """Membership (group x bin), and each group's lowest and highest count."""
        labels = self._labels[by]
        member = np.unique(labels[labels >= 0])[:, None] == labels
        fewest = np.array([self._fewest[row].min() for row in member])
        most = np.array([self._most[row].max() for row in member])
        return member.astype(float), fewest, most


@dataclass(frozen=True, eq=False, repr=False)
class Inflation:
    """What risk maps do to the P-values of variants with no effect. Its methods give tables.

    Each table has a `risk` column, and 95% limits `low` and `high` from a jackknife over
    batches of genealogies.
    """

    genealogies: int
    planned: int
    n_individuals: int
    risks: dict[str, Floats]
    _weights: NDArray[np.int64]  # map x batch x count bin x signal
    _bins: _Bins
    _laws: list[SignalLaw]

    def __str__(self) -> str:
        return f"{self.genealogies:,} of {self.planned:,} genealogies"

    def __repr__(self) -> str:
        return f"<Inflation under {', '.join(self.risks)}: {self}>"

    def qq(self, levels: Sequence[float] = QQ_LEVELS) -> pd.DataFrame:
        """The `observed` against the `expected` -log10 P in each `frequency_class`."""
        member, fewest, _ = self._bins.groups("class")
        groups = {"frequency_class": frequency_class(fewest / self.n_individuals)}
        return self._table(member, groups, levels)

    def curves(
        self, levels: Sequence[float] = INFLATION_LEVELS, *, by: str = "frequency"
    ) -> pd.DataFrame:
        """The `inflation`, observed less `expected` -log10 P, by minor allele frequency.

        Bins are the paper's 20 from 0.005 to 0.5, or with `by="count"` the minor allele counts
        1-2, 3-4, 5-8 and so on. `maf` is the geometric middle of `min_count` and `max_count`.
        """
        member, fewest, most = self._bins.groups(_validate.choice("by", by, ("frequency", "count")))
        maf = np.sqrt(fewest * most) / self.n_individuals
        table = self._table(member, {"min_count": fewest, "max_count": most, "maf": maf}, levels)
        for column in ("observed", "low", "high"):
            table[column] -= table["expected"]
        return table.rename(columns={"observed": "inflation"})

    def tables(self) -> dict[str, pd.DataFrame]:
        """What `plot_inflation` draws: "qq", "inflation" and "risk"."""
        return {"qq": self.qq(), "inflation": self.curves(), "risk": risk_table(self.risks)}

    def shares(self) -> pd.DataFrame:
        """The `share` of all variants in each `frequency_class`; it does not depend on risk."""
        member, fewest, _ = self._bins.groups("class")
        weights = self._jackknifed(0, member).sum(axis=-1)
        shares = weights / weights.sum(axis=-1, keepdims=True)
        return pd.DataFrame(
            {
                "frequency_class": frequency_class(fewest / self.n_individuals),
                **jackknifed("share", shares),
                "genealogies": self.genealogies,
            }
        )

    def _jackknifed(self, which: int, member: Floats) -> Floats:
        """Weights by group and signal: first of all batches, then without each in turn."""
        used = self._weights[which, : min(self.genealogies, BATCHES)].astype(float)
        return leave_one_out(np.einsum("gc,bcs->bgs", member, used))

    def _table(
        self, member: Floats, groups: Mapping[str, np.ndarray], levels: Sequence[float]
    ) -> pd.DataFrame:
        expected = np.array(
            [_validate.number("each level", level, 0, MAX_LEVEL) for level in np.ravel(levels)]
        )
        observed = np.stack(
            [
                law.observed(self._jackknifed(which, member), expected)
                for which, law in enumerate(self._laws)
            ],
            axis=1,
        )
        risk, group, level = np.indices(observed.shape[1:]).reshape(3, -1)
        return pd.DataFrame(
            {
                "risk": np.array(list(self.risks))[risk],
                **{name: values[group] for name, values in groups.items()},
                "expected": expected[level],
                **jackknifed("observed", observed),
                "genealogies": self.genealogies,
            }
        )


def stream_inflation(
    trees: Genealogies, risks: Risks, *, workers: int | None = None
) -> Iterator[Inflation]:
    """Yield an `Inflation` after each chunk of genealogies, each sharper than the one before.

    `risks` is one risk map or a dictionary of named maps, which share one pass.
    """
    lattice, n = trees.lattice, trees.lattice.n_individuals
    if n < 3:
        raise ValueError(f"a t test needs at least 3 individuals; the lattice has {n}")
    centred = centred_risks(lattice, risks)
    maps = {name: lattice.cell_means(risk) for name, risk in named_risks(risks).items()}
    bins, laws = _Bins(n), [SignalLaw(risk) for risk in centred]
    return (
        Inflation(done, len(trees), n, maps, weights, bins, laws)
        for done, weights in running_tally(trees, centred, bins.of_derived_count, workers)
    )


def expected_inflation(
    trees: Genealogies, risks: Risks, *, workers: int | None = None
) -> Inflation:
    """Pass once over the genealogies, for one risk map or a dictionary of named maps."""
    return _parallel.last(stream_inflation(trees, risks, workers=workers))


def expected_qq(
    trees: Genealogies,
    risk: Risks,
    *,
    levels: Sequence[float] = QQ_LEVELS,
    workers: int | None = None,
) -> pd.DataFrame:
    """The QQ curves of Figure 1a-b. See `Inflation.qq`."""
    return expected_inflation(trees, risk, workers=workers).qq(levels)


def inflation_curves(
    trees: Genealogies,
    risk: Risks,
    *,
    levels: Sequence[float] = INFLATION_LEVELS,
    by: str = "frequency",
    workers: int | None = None,
) -> pd.DataFrame:
    """The inflation curves of Figure 1c-d. See `Inflation.curves`."""
    return expected_inflation(trees, risk, workers=workers).curves(levels, by=by)
