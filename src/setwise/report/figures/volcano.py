"""The volcano plot of a test, of sets or of genes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from setwise.docstrings import FIGURES, shared_args
from setwise.report.colors import (
    DOWN_COLOR,
    NOT_SIGNIFICANT_COLOR,
    UP_COLOR,
)
from setwise.report.compared import both_counts, one_group
from setwise.report.figures.points import LEADER, draw_callouts
from setwise.report.figures.sheet import GAP, LINE, Ruler, Sheet, round_numbers
from setwise.report.findings import (
    adjusted_p,
    by_significance,
    checked_test,
    contrast_of,
    is_specific,
    p_name,
    ranking_p,
)
from setwise.report.wording import number, readable_names
from setwise.validation import real_number, whole_number
from setwise.workflows.comparison import Comparison

_WIDTH, _LEAST_HEIGHT, _LABEL_WIDTH = 230.0, 240.0, 135.0
_MOST_LABELS, _FEW_HITS = 60, 100
_MOST_VECTOR_POINTS = 2_000


@shared_args(FIGURES)
def plot_volcano(
    test: Comparison | pd.DataFrame,
    *,
    descriptions: Any = None,
    top: int = 10,
    significance: float = 0.05,
    title: str | None = None,
) -> Figure:
    """Plot each effect against its p-value. Only significant points are coloured or labelled.

    Args:
        test: A `Comparison`, which is drawn by its specific test, or the table of
            `fit_linear_model(...).test(...)`. It must be of an effect, not of a term.
        descriptions: `scores.gene_sets`, or a mapping or Series of name to label.
        top: How many of the significant points to label, from the smallest p-value; up to 60.
        significance: The adjusted p-value up to which a point is significant.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_volcano(comparison)
    """
    if isinstance(test, Comparison):
        descriptions = one_group(test).scores.gene_sets if descriptions is None else descriptions
        test = one_group(test).table
    test = checked_test(test)
    significance = real_number("significance", significance, 0, 1)
    if whole_number("top", top, 0) > _MOST_LABELS:
        raise ValueError(f"top must be at most {_MOST_LABELS}, not {top}: more would be unreadable")
    if "effect" not in test:
        raise ValueError(
            "a volcano plot needs the column 'effect', which an F test lacks; "
            "test one contrast, such as (factor, level, reference)"
        )
    points = by_significance(test[np.isfinite(test["effect"])])
    effects, p_values = points["effect"].to_numpy(), ranking_p(points).to_numpy()
    is_hit, is_zero = (adjusted_p(points) <= significance).to_numpy(), p_values == 0
    heights = -np.log10(np.where(is_zero, 1, p_values))
    # The axis reaches Bonferroni's bound at least, so that noise stays low on it.
    ceiling = 1.05 * max(heights.max(), np.log10(len(points) / 0.05))
    heights[is_zero] = ceiling
    ceiling *= 1.03
    reach = 1.05 * (np.abs(effects).max() or 1)

    # Labels stand in a column on either side, where they can hide no point.
    sheet, small = Sheet(), Ruler(7)
    # One label stands for a theme.
    theme = points.get("theme", pd.Series("", points.index)).fillna("")
    hits = np.flatnonzero(is_hit & ((theme == "") | (theme == points.index)))[:top]
    names = readable_names(points.index[hits], descriptions)
    labels = np.array(small.labels(names, _LABEL_WIDTH, 3), dtype=object)
    sides = effects[hits] < 0, effects[hits] >= 0
    left, right = (small.widest(labels[side]) + LEADER + GAP if side.any() else 0 for side in sides)
    height = max(_LEAST_HEIGHT, *(sum(small.height(t) + 2 for t in labels[s]) + 4 for s in sides))
    axes, unit = sheet.axes(left + _WIDTH + right, height), 2 * reach / _WIDTH
    axes.set_xlim(-reach - left * unit, reach + right * unit)
    sheet.y_axis(axes, 0, ceiling, f"\N{MINUS SIGN}log₁₀ {p_name(test)}-value", height)
    _effect_axis(sheet, axes, reach, left + _WIDTH / 2, height, contrast_of(test))
    _draw_points(axes, effects, heights, is_hit, is_zero)
    spots = np.column_stack([left + (effects + reach) / unit, height * (1 - heights / ceiling)])
    for side, edge, outward in zip(sides, (left, left + _WIDTH), (-1, 1), strict=True):
        draw_callouts(sheet, small, labels[side], spots[hits[side]], edge, outward, height)

    cutoff = f"adjusted p ≤ {significance:g}"
    caption = [f"None of {len(points):,} has {cutoff}."]
    n_higher, n_lower = (effects[is_hit] > 0).sum(), (effects[is_hit] < 0).sum()
    if is_specific(test):
        caption = [both_counts(test, significance)]
        if is_hit.any():
            caption.append(
                f"Only called sets are coloured: {n_higher:,} higher (red) and {n_lower:,} lower "
                "(blue). A label names the best set of a theme."
            )
    elif is_hit.any():
        caption = [
            f"Of {len(points):,} tested, {n_higher:,} are higher (red) and {n_lower:,} lower "
            f"(blue) at {cutoff}."
        ]
    if is_zero.any():
        caption.append("Triangles are off the scale: their p-values are too small to compute.")
    if n_absent := len(test) - len(points):
        caption.append(f"Not shown, for lack of a result: {n_absent:,}.")
    return sheet.finish(title, caption)


def _effect_axis(
    sheet: Sheet, axes: Axes, reach: float, middle: float, height: float, contrast: str
) -> None:
    places = round_numbers(-reach, reach)
    labels = list(map(number, places))
    sheet.ticks(axes.xaxis, places, labels)
    sheet.reserve(middle, height, (_WIDTH + sheet.plain.widest(labels)) / 2, LINE + GAP)
    axes.axvline(0, color="#DDDDDD", linewidth=0.6, zorder=0)
    label = sheet.plain.wrapped(f"Effect of {contrast}" if contrast else "Effect", _WIDTH + 60, 5)
    sheet.text(middle, height + LINE + 2 * GAP, label, "center", "top", gid="x label")


def _draw_points(
    axes: Axes, effects: Any, heights: Any, is_hit: NDArray[np.bool_], is_zero: NDArray[np.bool_]
) -> None:
    is_crowded = len(effects) > _MOST_VECTOR_POINTS
    kinds = {
        "not significant": (~is_hit, NOT_SIGNIFICANT_COLOR),
        "lower": (is_hit & (effects < 0), DOWN_COLOR),
        "higher": (is_hit & (effects >= 0), UP_COLOR),
    }
    for gid, (is_kind, color) in kinds.items():
        for chosen, marker in (is_kind & ~is_zero, "o"), (is_kind & is_zero, "^"):
            if chosen.any():
                # A few hits would be lost in a crowd.
                is_small = is_crowded and marker == "o"
                is_small &= gid == "not significant" or int(is_hit.sum()) > _FEW_HITS
                axes.plot(
                    effects[chosen], heights[chosen], linestyle="", marker=marker, color=color,
                    markersize=2.4 if is_small else 4, markeredgewidth=0,
                    alpha=0.7, rasterized=is_crowded, clip_on=False, gid=gid,
                )  # fmt: skip
