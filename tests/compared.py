"""Comparisons of simulated log values, with sets that overlap."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import setwise

GENES = [f"G{number}" for number in range(2000)]
# Windows that slide, so that each shares most of its genes with its neighbours.
SETS = {f"from{start}": GENES[start : start + 30] for start in range(0, 1970, 6)}
SAMPLES = pd.DataFrame(
    {"arm": np.tile(["placebo", "drug", "low"], 5), "donor": np.repeat(list("abcde"), 3)},
    pd.Index([f"s{number}" for number in range(15)], name="sample_id"),
).assign(ward=["east", "west", "north", "north", "east"] * 3)
CONTRAST = ("arm", "drug", "placebo")


def log_values(change=2.0, seed=0):
    """The drug raises G0 to G59, and lowers G600 to G629."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(6, 10, 2000) + rng.normal(0, 0.5, (15, 2000))
    is_treated = (SAMPLES["arm"] == "drug").to_numpy()
    values[is_treated, :60] += change
    values[is_treated, 600:630] -= change
    return pd.DataFrame(values, SAMPLES.index, GENES)


def compare(values, contrast=CONTRAST):
    return setwise.compare(values, SETS, contrast, samples=SAMPLES, design="~ donor + arm")


@cache
def comparison(change=2.0, contrast=CONTRAST, seed=0):
    return compare(log_values(change, seed), contrast)


@cache
def with_absent_genes():
    values = log_values()
    values.loc[SAMPLES["arm"] == "drug", "G1200":"G1221"] = np.nan
    return compare(values)


def with_none_called():
    """Sets differ, but no more than random ones."""
    table = comparison().table.assign(adjusted_specific_p_value=0.5, theme="")
    return replace(comparison(), table=table)


def most_shared(names):
    """The largest share of one set's genes that another has."""
    return max(len({*SETS[a]} & {*SETS[b]}) / 30 for a in names for b in names if a != b)
