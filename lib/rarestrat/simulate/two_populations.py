"""The two neighbouring populations of Persyn et al. 2018, as a demes graph for msprime.

Sizes are diploid and times are generations ago. The world's history is cosi's "bestfit" model
(Schaffner et al. 2005), from its parameter file. Persyn et al. add A and B, which leave Europe.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import demes
import msprime
import numpy as np
import tskit

from rarestrat import _seeds, _validate

MAX_PEOPLE = 100_000
MAX_GENE_LENGTH = 1_000_000


@dataclass(frozen=True)
class TwoPopulations:
    """Cases come from the first population, and external controls from the second.

    `migration` is the chance per generation that a lineage moves to the other one. The paper
    states `split` and `people`, the number sampled from each population. It does not state
    `size` or `gene_length`, which are inferred from its F_ST and its counts of variants. The two
    rates are cosi's, per base and generation, with recombination flat at its mean.
    """

    migration: float = 0.01
    _: KW_ONLY
    size: int = 10_000
    split: float = 80
    people: int = 5000
    gene_length: int = 10_000
    mutation_rate: float = 1.5e-8
    recombination_rate: float = 1.3e-8
    names: tuple[str, str] = ("A", "B")
    demes_text: str | None = None  # another history; see `from_demes`

    def __post_init__(self) -> None:
        checked = {
            "migration": _validate.number("migration", self.migration, 0, 0.5),
            "size": _validate.whole_number("size", self.size, 10, 10**9),
            "split": _validate.number("split", self.split, 1, 1990),
            "people": _validate.whole_number("people", self.people, 2, MAX_PEOPLE),
            "gene_length": _validate.whole_number(
                "gene_length", self.gene_length, 10, MAX_GENE_LENGTH
            ),
            "mutation_rate": _validate.number("mutation_rate", self.mutation_rate, 1e-12, 1e-6),
            "recombination_rate": _validate.number(
                "recombination_rate", self.recombination_rate, 0, 1e-6
            ),
            "names": tuple(self.names),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        living = [deme.name for deme in self.graph.demes if deme.end_time == 0]
        if len({_validate.choice("present-day deme", name, living) for name in self.names}) != 2:
            raise ValueError(f"two different demes must be named; got {self.names}")

    @classmethod
    def from_demes(
        cls, source: str | Path | demes.Graph, cases: str, external: str, **options: Any
    ) -> TwoPopulations:
        """Two demes of your own model. `migration`, `size` and `split` then play no part."""
        if not isinstance(source, demes.Graph):
            try:
                source = demes.load(source)
            except OSError:
                raise
            except Exception as error:  # the parser and the model each have their own kinds
                raise ValueError(f"{source} is not a demes model: {error}") from None
        return cls(names=(cases, external), demes_text=demes.dumps(source), **options)

    @cached_property
    def graph(self) -> demes.Graph:
        return self._bestfit() if self.demes_text is None else demes.loads(self.demes_text)

    @cached_property
    def expected_fst(self) -> float:
        """1 - (mean coalescence time within a population) / (that between the two)."""
        history = self._demography.debug()
        first, second = self.names
        within, other, between = (
            _mean_coalescence_time(history, pair)
            for pair in ((first, first), (second, second), (first, second))
        )
        return max(1 - (within + other) / 2 / between, 0)

    def genes(self, count: int, seed: _seeds.Seed = None) -> Iterator[tskit.TreeSequence]:
        """Independent genes, with infinite sites. Person k has nodes 2k and 2k + 1."""
        rng = _seeds.stream(seed, "msprime")
        ancestries = msprime.sim_ancestry(
            dict.fromkeys(self.names, self.people),
            demography=self._demography,
            sequence_length=self.gene_length,
            recombination_rate=self.recombination_rate,
            num_replicates=_validate.whole_number("the number of genes", count, 1),
            random_seed=rng.integers(1, 2**32),
            record_provenance=False,
        )
        options = {
            "model": msprime.BinaryMutationModel(),
            "discrete_genome": False,
            "record_provenance": False,
        }
        return (
            msprime.sim_mutations(
                each, self.mutation_rate, random_seed=rng.integers(1, 2**32), **options
            )
            for each in ancestries
        )

    @cached_property
    def _demography(self) -> msprime.Demography:
        return msprime.Demography.from_demes(self.graph)

    def _bestfit(self) -> demes.Graph:
        def epochs(*steps: tuple[float, float]) -> list[dict[str, float]]:
            return [{"start_size": size, "end_time": until} for size, until in steps]

        def bottleneck(inbreeding: float) -> float:
            """cosi gives a bottleneck's F; this size brings that about in one generation."""
            return -1 / (2 * math.log1p(-inbreeding))

        world = demes.Builder(description="cosi's bestfit, with populations A and B in Europe")
        africa = [(12_500, 17_000), (24_000, 1998), (bottleneck(0.008), 1997), (24_000, 200)]
        europe = [(bottleneck(0.085), 3499), (7700, 2000), (bottleneck(0.02), 1999), (7700, 350)]
        asia = [(7700, 1999), (bottleneck(0.067), 1998), (7700, 400)]
        today = (100_000, 0)
        world.add_deme("Africa", epochs=epochs(*africa, today))
        world.add_deme(
            "Europe", ancestors=["Africa"], start_time=3500, epochs=epochs(*europe, today)
        )
        world.add_deme("Asia", ancestors=["Europe"], start_time=2000, epochs=epochs(*asia, today))
        # cosi ends the four directions one generation apart, from 1993 to 1996.
        world.add_migration(demes=["Africa", "Europe"], rate=3.2e-5, start_time=1995)
        world.add_migration(demes=["Africa", "Asia"], rate=8e-6, start_time=1993)
        for name in ("A", "B"):
            world.add_deme(
                name, ancestors=["Europe"], start_time=self.split, epochs=epochs((self.size, 0))
            )
        if self.migration:
            world.add_migration(demes=["A", "B"], rate=self.migration)
        return world.resolve()


def _mean_coalescence_time(history: Any, pair: tuple[str, str]) -> float:
    """Integrated on one fixed grid, so that its error cancels between the three kinds of pair."""
    changes = np.array(history.epoch_start_time)
    steps = np.unique(
        np.concatenate(
            [
                changes,
                np.geomspace(0.5, 60 * history.population_size_history.max() + changes.max(), 400),
            ]
        )
    )
    lineages = {pair[0]: 2} if pair[0] == pair[1] else dict.fromkeys(pair, 1)
    _, apart = history.coalescence_rate_trajectory(steps, lineages, double_step_validation=False)
    return float(np.trapezoid(apart, steps))
