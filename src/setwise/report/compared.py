"""What figures and pages say of a comparison: its themes, and its samples in the test's order."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from setwise.data.gene_sets import GeneSets
from setwise.data.samples import find_level
from setwise.messages import counted
from setwise.report.colors import PALETTE
from setwise.report.findings import adjusted_p, annotated_samples, tested_factor
from setwise.report.ordering import groups
from setwise.workflows.comparison import Comparison, differs, stands_out
from setwise.workflows.drivers import themes

NOT_CALLED, MOST_UNCALLED = "not called", 10
THEME_RULE = "Sets that share most of their genes are one theme, shown by its best set."


def one_group(comparison: Comparison) -> Comparison:
    if comparison.groups:
        first = next(iter(comparison.groups))
        raise ValueError(f"this figure is of one group; choose it, as in comparison[{first!r}]")
    return comparison


def best_of_themes(sets: GeneSets, ranked: Sequence[str], n_called: int, top: int) -> pd.Series:
    """Give the best set of each of the `top` themes, with how many called sets the theme holds.

    The first `n_called` of the `ranked` sets are called. The rest only fill up, and hold 0.
    """
    # Grouping a whole collection takes long, and only its start is needed.
    n_grouped = max(n_called, 4 * top)
    while len(set(found := themes(sets, ranked[:n_grouped]))) < top and n_grouped < len(ranked):
        n_grouped *= 4
    sizes = pd.Series(found[:n_called], dtype=object).value_counts()
    return sizes.reindex(list(dict.fromkeys(found))[:top], fill_value=0)


def leading_themes(sets: GeneSets, ranked: pd.DataFrame) -> pd.Series:
    """Give every called theme's size by its best set; without any, the strongest that differ."""
    if called := list(ranked.index[stands_out(ranked)]):
        return best_of_themes(sets, called, len(called), len(called))
    return best_of_themes(sets, list(ranked.index[differs(ranked)]), 0, MOST_UNCALLED)


def theme_size_text(size: int) -> str:
    return counted(size, "set") if size else NOT_CALLED


def both_counts(test: pd.DataFrame, significance: float) -> str:
    """Say how many sets differ, and how many of those the specific test calls."""
    n_different = int((test["adjusted_p_value"] <= significance).sum())
    n_called = int((adjusted_p(test) <= significance).sum())
    cutoff = f"adjusted p ≤ {significance:g}"
    if not n_different:
        return f"None of {counted(len(test), 'set')} differs at {cutoff}."
    called = f"and {n_called:,} are called: they differ" if n_called else "but none"
    if n_called == 1:
        called = "and 1 is called: it differs"
    return (
        f"Of {counted(len(test), 'set')}, {n_different:,} differ{'s' * (n_different == 1)} at "
        f"{cutoff}, {called} by more than random sets of the same size do."
    )


def samples_by_contrast(
    comparison: Comparison, samples: pd.DataFrame | None
) -> tuple[pd.DataFrame, list[str], Mapping[str, Any]]:
    """Give the sample table, the design's columns with the tested one first, and their colours.

    Of two levels, the reference comes first and is blue, as in a projection.
    """
    fit, factor = comparison.fit, tested_factor(comparison.table)
    table, colors = annotated_samples(fit.samples, samples), {}
    columns = sorted(fit.variables, key=lambda name: name != factor)
    contrast = comparison.settings["contrast"]
    if factor and isinstance(contrast, tuple | list) and contrast[0] == factor:
        level, reference = (find_level(table[factor], one) for one in contrast[1:])
        order = list(dict.fromkeys([reference, level, *groups(table[factor])[1]]))
        table[factor] = pd.Categorical(table[factor].astype(object), order)
        colors[factor] = {reference: PALETTE[1], level: PALETTE[0]}
    return table, columns, colors
