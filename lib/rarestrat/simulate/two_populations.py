"""The two neighbouring populations of Persyn et al. 2018, as a demes graph for msprime.

Sizes are diploid and times are generations ago. The world's history is cosi's "bestfit" model
(Schaffner et al. 2005), from its parameter file. Persyn et al. add A and B, which leave Europe.
"""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import demes
import msprime
import numpy as np
from numpy.typing import NDArray

from rarestrat import _seeds, _validate
from rarestrat.simulate import recent_past

MAX_PEOPLE = 100_000
MAX_GENE_LENGTH = 1_000_000
MAX_NEW_MUTATIONS = 100  # people x gene_length x mutation_rate
_BATCH = 10  # genes that share one set-up of msprime
_FEW_LINEAGES = 100


class Haplotypes(NamedTuple):
    """One gene. Person k has columns 2k and 2k + 1, and the first population comes first."""

    positions: NDArray[np.float64]
    derived: NDArray[np.bool_]  # sites x haplotypes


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
        work = self.people * self.gene_length * self.mutation_rate
        _validate.number("people x gene_length x mutation_rate", work, 0, MAX_NEW_MUTATIONS)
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

    def genes(self, count: int, seed: _seeds.Seed = None) -> Iterator[Haplotypes]:
        """Independent genes, with infinite sites."""
        count = _validate.whole_number("the number of genes", count, 1)
        rng = _seeds.stream(seed, "genes")
        return islice(chain.from_iterable(map(self._batch, repeat(rng))), count)

    def _batch(self, rng: np.random.Generator) -> Iterator[Haplotypes]:
        """msprime takes over from the ancestors that the recent past leaves."""
        samples, sizes, migration, until = self._recent_epoch
        rates = (self.gene_length, self.recombination_rate)
        recent = [
            recent_past.recent_ancestry(samples, sizes, migration, *rates, until, rng)
            for _ in range(_BATCH)
        ]
        # Part of a sample is a sample, so one size serves the batch.
        most = np.max([ancestry.founder_counts for ancestry in recent], axis=0)
        older = msprime.sim_ancestry(
            [msprime.SampleSet(n, place, until, ploidy=1) for place, n in enumerate(most) if n],
            demography=self._demography,
            sequence_length=self.gene_length,
            recombination_rate=self.recombination_rate,
            num_replicates=_BATCH,
            random_seed=rng.integers(1, 2**32),
            record_provenance=False,
        )
        place = np.repeat(np.arange(len(most)), most)
        rank = np.arange(len(place)) - (most.cumsum() - most)[place]
        for ancestry, trees in zip(recent, older, strict=True):
            mutated = msprime.sim_mutations(
                trees,
                self.mutation_rate,
                model=msprime.BinaryMutationModel(),
                discrete_genome=False,
                random_seed=rng.integers(1, 2**32),
                record_provenance=False,
            )
            alleles = mutated.genotype_matrix()[:, rank < ancestry.founder_counts[place]] != 0
            positions, derived = recent_past.inherited(
                ancestry,
                4 * self.people,
                mutated.sites_position,
                alleles,
                self.gene_length,
                self.mutation_rate,
                rng,
            )
            if self._demography[self.names[0]].id > self._demography[self.names[1]].id:
                derived = np.roll(derived, 2 * self.people, axis=1)
            yield Haplotypes(positions, derived)

    @cached_property
    def _recent_epoch(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], float]:
        """Samples, sizes and migration, and a time within which none of them changes."""
        epoch = self._demography.debug().epochs[0]
        samples = np.array([2 * self.people * (x.name in self.names) for x in epoch.populations])
        sizes = np.array([x.start_size for x in epoch.populations], dtype=float)
        until = min(
            np.nextafter(epoch.end_time, 0),
            4 * sizes[samples > 0].max() / _FEW_LINEAGES,
            recent_past.MOST_RECOMBINATIONS / (self.recombination_rate * self.gene_length + 1e-12),
        )
        if any(x.growth_rate for x in epoch.populations):
            until = 0.0
        return samples, sizes, np.array(epoch.migration_matrix), float(until)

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
