"""The forest plot of sets' hazard ratios, and subtypes' Kaplan-Meier curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.report.colors import DOWN_COLOR, UP_COLOR, level_colors
from setwise.report.figures.sheet import GAP, INK, LINE, Sheet, round_numbers
from setwise.report.survived import (
    adjustments,
    best_sets,
    checked_survival,
    curves_of,
    numbers_at_risk,
    ratio_text,
    set_labels,
    steps,
    stratified,
)
from setwise.report.wording import level_name, number
from setwise.validation import whole_number
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE, differs
from setwise.workflows.survival_result import Survival

_ROW, _LABEL_WIDTH = 1.3 * LINE, 210.0
_FOREST_WIDTH, _CURVES_WIDTH, _CURVES_HEIGHT = 170.0, 280.0, 180.0
# In doublings. Beyond it, one wide interval would squeeze all others.
_MOST_REACH = 6.0
_GREY = "#777777"


@shared_args(FIGURES)
def plot_hazard_ratios(result: Survival, *, top: int = 20, title: str | None = None) -> Figure:
    """Draw a forest plot of the sets with the smallest p-values.

    Args:
        result: That of `survival`, with scores.
        top: How many sets to draw.

    Returns:
        A matplotlib figure.

    Example:
        >>> found = setwise.survival(scores, time="months", event="died")
        >>> figure = setwise.plot_hazard_ratios(found)
    """
    rows = best_sets(checked_survival(result, "table", "scores"), whole_number("top", top, 1))
    if rows.empty:
        raise ValueError("no set has a hazard ratio; the table's column 'problem' says why")
    ends = rows[["hazard_ratio", "low", "high"]].clip(2**-_MOST_REACH, 2**_MOST_REACH)
    middle, low, high = np.log2(ends.to_numpy()).T
    reach = 1.05 * max(-low.min(), high.max(), 1)
    sheet, height, places = Sheet(), len(rows) * _ROW, np.arange(len(rows)) + 0.5
    axes = sheet.axes(_FOREST_WIDTH, height)
    axes.set(xlim=(-reach, reach), ylim=(len(rows), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color="#BBBBBB", linewidth=0.6, zorder=0)
    colors = np.where(differs(rows), np.where(middle > 0, UP_COLOR, DOWN_COLOR), _GREY).tolist()
    axes.hlines(places, low, high, colors, linewidth=1, gid="intervals")
    axes.scatter(middle, places, 16, colors, marker="s", linewidths=0, gid="ratios")
    ticks = [tick for tick in round_numbers(-reach, reach, 5) if tick % 1 == 0]
    sheet.ticks(axes.xaxis, ticks, [number(2**tick, 3) for tick in ticks])
    label = "Hazard ratio per SD of the score"
    sheet.text(_FOREST_WIDTH / 2, height + LINE + 2 * GAP, label, "center", "top", gid="x label")

    labels = sheet.plain.labels(set_labels(result, rows), _LABEL_WIDTH)
    for place, label in zip(places, labels, strict=True):
        sheet.text(-GAP, place * _ROW, label, "right", gid="row label")
    columns = {
        "Ratio (95% interval)": [ratio_text(row) for _, row in rows.iterrows()],
        "Adjusted p": [number(p_value, 2) for p_value in rows["adjusted_p_value"]],
    }
    for heading, cells in columns.items():
        x = max(sheet.right, _FOREST_WIDTH) + 3 * GAP
        sheet.text(x, -_ROW / 2, heading, ruler=sheet.bold, gid="heading")
        for place, cell in zip(places, cells, strict=True):
            sheet.text(x, place * _ROW, cell, gid="cell")
    caption = [
        f"The {len(rows):,} smallest p-values of {counted(result.table['p_value'].count(), 'set')}"
        f", in {result.cohort()} ({result.settings['event']}). Cox models{adjustments(result)}.",
        f"Red is a higher risk and blue a lower, at an adjusted p ≤ {FALSE_DISCOVERY_RATE}."
        if differs(rows).any()
        else f"None has an adjusted p ≤ {FALSE_DISCOVERY_RATE}.",
        "The intervals do not allow for picking the best of many.",
    ]
    return sheet.finish(title, caption)


@shared_args(FIGURES)
def plot_survival(
    result: Survival, *, colors: Mapping[Any, Any] | None = None, title: str | None = None
) -> Figure:
    """Draw each subtype's Kaplan-Meier curve above the numbers at risk.

    Args:
        result: That of `survival`, with `subtype=`.
        colors: A colour for any of the subtypes.

    Returns:
        A matplotlib figure.

    Example:
        >>> found = setwise.survival(scores, time="months", event="died", subtype="treatment")
        >>> figure = setwise.plot_survival(found)
    """
    names = checked_survival(result, "curves", "subtype=").subtypes.index.tolist()
    sheet, end = Sheet(), 1.02 * result.curves["time"].max() or 1
    axes, times = sheet.axes(_CURVES_WIDTH, _CURVES_HEIGHT), round_numbers(0, end)
    axes.set_xlim(0, end)
    sheet.y_axis(axes, 0, 1.03, "Share without an event", _CURVES_HEIGHT)
    sheet.ticks(axes.xaxis, times, list(map(number, times)))
    label, y = sheet.plain.wrapped(result.settings["time"], _CURVES_WIDTH), _CURVES_HEIGHT
    y = sheet.text(_CURVES_WIDTH / 2, y + LINE + 2 * GAP, label, "center", "top", gid="x label")

    at_risk = numbers_at_risk(result, times)
    key = -sheet.plain.width(f"{at_risk.max():,}") / 2 - 2 * GAP
    sheet.text(key, y := y + _ROW / 2, "At risk", "right", ruler=sheet.bold, gid="heading")
    labels = sheet.plain.labels(map(level_name, names), _LABEL_WIDTH / 2)
    for curve, color, label, counts in zip(
        curves_of(result), level_colors(names, colors or {}), labels, at_risk, strict=True
    ):
        axes.plot(*steps(curve), color=color, linewidth=1.2, gid="curve")
        censored = curve[curve["n_censored"] > 0]
        axes.plot(censored["time"], censored["survival"], "|", color=color, markersize=4)
        y += _ROW
        sheet.lines([[(key - 3 * GAP, y), (key, y)]], "key", color, 2.5)
        sheet.text(key - 4 * GAP, y, label, "right", gid="row label")
        for time, count in zip(times, counts, strict=True):
            x = _CURVES_WIDTH * time / end
            sheet.text(x, y, f"{count:,}", "center", color=INK, gid="at risk")
    caption = [
        f"{result.findings()[-1]}{stratified(result)}.",
        "Ticks mark censored samples.",
    ]
    return sheet.finish(title, caption)
