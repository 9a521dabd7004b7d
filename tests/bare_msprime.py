"""The two populations' genes from msprime alone: the slow, obvious version."""

import msprime


def bare_genes(model, count, seed):
    ancestries = msprime.sim_ancestry(
        dict.fromkeys(model.names, model.people),
        demography=msprime.Demography.from_demes(model.graph),
        sequence_length=model.gene_length,
        recombination_rate=model.recombination_rate,
        num_replicates=count,
        random_seed=seed,
        record_provenance=False,
    )
    options = {"model": "binary", "discrete_genome": False, "record_provenance": False}
    for number, trees in enumerate(ancestries, 1):
        yield msprime.sim_mutations(
            trees, model.mutation_rate, random_seed=seed + number, **options
        )
