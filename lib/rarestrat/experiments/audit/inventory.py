"""What was read, and how complete each person's calls are."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rarestrat import _parallel
from rarestrat._calls import Calls
from rarestrat._intervals import mean_margin, ratio, with_limits
from rarestrat.experiments.experiment import Tables
from rarestrat.frequency import CLASSES, frequency_class
from rarestrat.io.dataset import Dataset

BOUNDS = (0.01, 0.05)  # as in Persyn et al.
_NAMES = {"rare": "rare", "low": "low-frequency", "common": "common"}


def classes(data: Dataset) -> NDArray[np.str_]:
    return frequency_class(data.variants["maf"], BOUNDS)


def inventory(data: Dataset) -> Tables:
    people, kinds = data.people, classes(data)
    alone = people.unmatched["only_in"].value_counts()
    counts = {
        "genotype files": len(data.files),
        "people in both the table and the genotypes": len(people.ids),
        **{f"people only in the {x}": alone.get(x, 0) for x in ("table", "genotypes")},
        **{f"people without {role}": int(lack.sum()) for role, lack in _lacking(data).items()},
        "variants analysed": len(kinds),
        **{f"{label} variants": int((kinds == name).sum()) for name, label in _NAMES.items()},
        **{f"left out: variants {reason}": count for reason, count in data.dropped.items()},
    }
    each = _per_person(data, kinds)
    members = {"everyone": np.ones(len(each), bool)}
    if people.group is not None:
        members = {
            name: people.group == name for name in sorted(set(people.group) - {""})
        } or members
    by_status = {}
    if people.trait is not None and people.is_binary:
        by_status = {"trait: controls": people.trait == 0, "trait: cases": people.trait == 1}

    def means(column: str, name: str, groups: dict[str, NDArray[np.bool_]]) -> pd.DataFrame:
        values = [each[column][chosen].dropna().to_numpy() for chosen in groups.values()]
        mean = ratio(np.array([x.sum() for x in values]), sizes := np.array(list(map(len, values))))
        limits = with_limits(name, mean, np.array([mean_margin(x) for x in values]))
        return pd.DataFrame({"group": list(groups), **limits, "people": sizes})

    loads = {name: means(name, "load", members | by_status) for name in CLASSES}
    return {
        "counts": pd.DataFrame(counts.items(), columns=["what", "count"]),
        "columns": pd.DataFrame(people.columns.items(), columns=["role", "read_from"]),
        "unmatched": people.unmatched,
        "missingness": means("missing", "missing", members | by_status),
        "load": pd.concat(loads, names=["frequency_class"]).reset_index(0).reset_index(drop=True),
    }


def _lacking(data: Dataset) -> dict[str, NDArray[np.bool_]]:
    people = data.people
    numbers = {
        "a trait": people.trait,
        "a covariate": people.covariates,
        "coordinates": people.coordinates,
    }
    found = {
        k: np.isnan(x).reshape(len(x), -1).any(axis=1) for k, x in numbers.items() if x is not None
    }
    return found if people.group is None else {"a group": people.group == "", **found}


def _per_person(data: Dataset, kinds: NDArray[np.str_]) -> pd.DataFrame:
    """The share of missing calls; and minor alleles by class, scaled up for those calls."""
    calls, in_class = Calls(data.genotypes, 2), 1.0 * (kinds[:, None] == np.array(CLASSES))
    expected = 2 * data.variants["maf"].to_numpy()[:, None] * in_class
    copies, unseen, missing = np.zeros((calls.n, 3)), np.zeros((calls.n, 3)), np.zeros(calls.n)
    for span in _parallel.spans(calls.n_variants, 4096):
        block, some = calls.block(span), slice(span.start, span.stop)
        copies += block.matrix().T @ in_class[some]
        if (absent := block.missing()) is not None:
            unseen += absent.T @ expected[some]
            missing += absent.sum(axis=0)
    whole = expected.sum(axis=0)
    load = whole * ratio(copies - unseen, (whole - unseen).round(9))  # a block imputes the mean
    return pd.DataFrame(load, columns=CLASSES).assign(missing=missing / calls.n_variants)
