"""The dot plot of a comparison's themes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from setwise.data.gene_sets import GeneSets
from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.report.colors import symmetric_norm
from setwise.report.compared import (
    MOST_UNCALLED,
    THEME_RULE,
    best_of_themes,
    both_counts,
    theme_size_text,
)
from setwise.report.figures.dots import DotColors, DotSizes, dot_grid, dots_on_axis, size_keys
from setwise.report.figures.sheet import round_numbers
from setwise.report.findings import adjusted_p, by_significance, contrast_of, score_name
from setwise.report.wording import number, readable_names
from setwise.validation import whole_number
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE, Comparison, stands_out

_MOST_CANDIDATES = 1_000
_P_LABEL = "Adjusted specific p"
_STRONGEST = "The strongest sets are shown."


@shared_args(FIGURES)
def plot_themes(
    comparison: Comparison, *, top: int = 20, descriptions: Any = None, title: str | None = None
) -> Figure:
    """Draw a dot for each theme: its best set's effect, number of genes and adjusted specific p.

    With several groups, draw themes x groups. If no set is called, the strongest are shown.

    Args:
        comparison: The result of `compare`.
        top: How many themes to show at most, from the smallest specific p-value.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_themes(comparison)
    """
    if not isinstance(comparison, Comparison):
        raise TypeError(
            f"comparison must be a Comparison, as compare() gives, not {type(comparison).__name__}"
        )
    draw = _across_groups if comparison.groups else _of_one_group
    return draw(comparison, whole_number("top", top, 1), descriptions, title)


def _chosen(sets: GeneSets, is_called: pd.Series, top: int) -> tuple[pd.Series, list[str]]:
    """Give the themes to show with their sizes, and a caption. `is_called` is in ranked order."""
    ranked, n_called = list(is_called.index), int(is_called.sum())
    if not n_called:
        return best_of_themes(sets, ranked, 0, min(top, MOST_UNCALLED)), [_STRONGEST]
    sizes = best_of_themes(sets, ranked[:n_called], n_called, n_called)
    cut = [f"Shown: the best {top:,} of {len(sizes):,} themes."] if len(sizes) > top else []
    return sizes[:top], [THEME_RULE] * int(sizes.max() > 1) + cut


def _notes(sizes: pd.Series) -> pd.Series | None:
    return None if sizes.eq(1).all() else sizes.map(theme_size_text).rename("Theme")


def _evidence(p_values: Any) -> Any:
    return -np.log10(np.maximum(p_values, 1e-300))


def _power_text(evidence: float) -> str:
    return number(10**-evidence, 1) if evidence < 4 else f"1e\N{MINUS SIGN}{evidence:.0f}"


def _of_one_group(comparison: Comparison, top: int, descriptions: Any, title: str | None) -> Figure:
    table, sets = by_significance(comparison.table), comparison.scores.gene_sets
    sizes, caption = _chosen(sets, stands_out(table), top)
    statistic = "effect" if "effect" in table else "F"
    shown = table.loc[sizes.index].sort_values(statistic, ascending=False, kind="stable")
    labels = readable_names(shown.index, sets if descriptions is None else descriptions)
    x_label = f"F statistic ({contrast_of(table)})"
    if statistic == "effect":
        x_label = f"Effect on the {score_name(comparison.scores.method)} ({contrast_of(table)})"
    return dots_on_axis(
        shown[statistic].set_axis(labels),
        DotSizes("Genes", shown["n_genes"], size_keys(shown["n_genes"].max())),
        _p_colors(adjusted_p(shown), is_called=sizes.any()),
        x_label=x_label,
        notes=_notes(sizes[shown.index]),
        title=title,
        caption=[both_counts(comparison.table, FALSE_DISCOVERY_RATE), *caption],
    )


def _p_colors(p_values: pd.Series, is_called: bool) -> DotColors:
    """The scale of called sets starts at the cutoff. The others' ends there, and is grey."""
    evidence, cutoff = _evidence(p_values), float(_evidence(FALSE_DISCOVERY_RATE))
    low, high = (cutoff, max(np.ceil(evidence.max()), 3)) if is_called else (0, cutoff)
    powers = [0, float(_evidence(0.2))]
    if is_called:
        powers = [power for power in round_numbers(low + 0.7, high, 3) if power.is_integer()]
    ticks = {power: _power_text(power) for power in powers} | {cutoff: f"{FALSE_DISCOVERY_RATE}"}
    cmap = colormaps["viridis_r" if is_called else "Greys"]
    return DotColors(_P_LABEL, evidence, cmap, Normalize(low, high), ticks)


def _across_groups(
    comparison: Comparison, top: int, descriptions: Any, title: str | None
) -> Figure:
    table, names = comparison.table, list(comparison.groups)
    is_called = _ranked_across_groups(table)
    sets, labels = _pooled_sets(comparison, is_called.index, descriptions)
    sizes, caption = _chosen(sets, is_called, top)
    statistic = "effect" if "effect" in table else "F"
    values, p_values = (
        column.unstack(0).reindex(index=sizes.index, columns=names)
        for column in (table[statistic], adjusted_p(table))
    )
    order = values.mean(axis=1).sort_values(ascending=False, kind="stable").index
    values, p_values = values.loc[order], p_values.loc[order]
    if statistic == "effect":
        label = f"Effect on the {score_name(comparison[names[0]].scores.method)}"
        norm = symmetric_norm(values) or Normalize(-1, 1)
        colors = DotColors(label, values, colormaps["RdBu_r"], norm)
    else:
        norm = Normalize(0, values.max(axis=None) or 1)
        colors = DotColors("F statistic", values, colormaps["viridis_r"], norm)
    keys = {0.0: "1", float(_evidence(0.05)): "0.05", 3.0: "0.001", 5.0: f"≤ {_power_text(5)}"}
    n_different = table.index[table["adjusted_p_value"] <= FALSE_DISCOVERY_RATE].unique(1).size
    counts = (
        f"In at least one group, {n_different:,} of {counted(table.index.unique(1).size, 'set')} "
        f"differ at adjusted p ≤ {FALSE_DISCOVERY_RATE}, and {is_called.sum() or 'none'} by more "
        "than random sets of the same size do (called)."
    )
    if values.isna().any(axis=None):
        caption.append("A set has no dot where it was not tested.")
    return dot_grid(
        (p_values <= FALSE_DISCOVERY_RATE).set_axis(readable_names(order, labels)),
        DotSizes(_P_LABEL, _evidence(p_values), keys),
        colors,
        mark_label="called",
        notes=_notes(sizes[order]),
        title=title,
        caption=[f"Test of {contrast_of(table)}.", counts, *caption],
    )


def _ranked_across_groups(table: pd.DataFrame) -> pd.Series:
    """Say of the best sets whether any group calls them.

    The groups take turns, or the one with most cells would fill the figure.
    """
    ranked = by_significance(table)
    is_called, turns = stands_out(ranked), ranked.groupby(level=0).cumcount()
    is_called = is_called.iloc[np.lexsort([turns, ~is_called])].droplevel(0)
    is_called = is_called[~is_called.index.duplicated()]
    return is_called.head(is_called.sum() or _MOST_CANDIDATES)


def _pooled_sets(
    comparison: Comparison, names: pd.Index, descriptions: Any
) -> tuple[GeneSets, Any]:
    """Each group keeps its own genes of a set. Give the sets with all of them, and their labels."""
    genes: dict[str, list[str]] = {name: [] for name in names}
    labels: dict[str, str] = {}
    for scores in comparison.scores.values():
        own = [name for name in names if name in scores.gene_sets]
        labels |= dict(zip(own, readable_names(own, scores.gene_sets), strict=True))
        for name in own:
            genes[name] += scores.gene_sets[name]
    return GeneSets(genes), labels if descriptions is None else descriptions
