"""Two islands, whose genes take a few milliseconds each."""

import demes

import rarestrat as rs

ISLANDS = demes.Graph.fromdict(
    {
        "time_units": "generations",
        "demes": [{"name": name, "epochs": [{"start_size": 5000}]} for name in ("north", "south")],
        "migrations": [{"demes": ["north", "south"], "rate": 0.002}],
    }
)
SMALL = rs.TwoPopulations.from_demes(ISLANDS, "north", "south", people=400, gene_length=5000)


def small_rates(**options):
    usual = {"genes": 100, "tests": ["sum", "skat"], "corrections": ["none"], "maf": (0.001, 0.04)}
    return rs.error_rates(SMALL, **{"cases": 150, "controls": 150, **usual, **options})
