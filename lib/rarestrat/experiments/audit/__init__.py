"""Whether a real cohort is stratified in its rare variants, and what to do about it."""

from pathlib import Path

from rarestrat import _parallel, _seeds
from rarestrat.experiments.audit import groups, inventory, mock_study, trait
from rarestrat.experiments.audit.markers import Markers
from rarestrat.experiments.audit.regions import tested_regions
from rarestrat.experiments.audit.verdict import verdict
from rarestrat.experiments.experiment import Tables
from rarestrat.io.dataset import Dataset
from rarestrat.io.regions import read_regions


def audit_cohort(
    data: Dataset,
    *,
    regions: str | Path | None = None,
    cases: str | None = None,
    controls: str | None = None,
    external_share: float = 0.5,
    seed: _seeds.Seed = 1,
) -> Tables:
    """The tables of `rarestrat audit`, for the result of `read_cohort`. "verdict" comes first.

    `regions` is a BED file of genes; by default they are windows of 20 rare variants. `cases` and
    `controls` name two groups for a mock study, in which `external_share` of the controls come
    from the second.
    """
    seed, people = _seeds.fixed(seed), data.people
    bed = None if regions is None else read_regions(regions)
    genes = tested_regions(data.variants, inventory.classes(data) == "rare", bed)
    design = mock_study.designed(people, cases, controls, external_share)
    trait.require_testable(people)
    with _parallel.progress(total=6, unit=" steps", desc="kinship") as bar:

        def step(name: str) -> None:
            bar.set_description(name, refresh=False)
            bar.update()

        tables = inventory.inventory(data)
        markers, tables["relatives"] = Markers.of_unrelated(data)
        step("PCs")
        tables |= markers.tables()
        step("structure")
        tables |= groups.between_groups(markers) | groups.on_the_map(markers)
        step("trait")
        if people.trait is not None:
            tables |= trait.scans_and_genes(markers, genes, seed)
        step("mock study")
        if design:
            tables["mock_study"] = mock_study.false_positives(markers, design, bed, seed)
    return {"verdict": verdict(tables), **tables}
