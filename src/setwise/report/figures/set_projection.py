"""One set's samples, along its axis and away from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from setwise.docstrings import FIGURES, shared_args
from setwise.messages import format_list
from setwise.projection.result import Projection
from setwise.report.figures.legends import Legend, draw_legends
from setwise.report.figures.points import dot, draw_callouts, jitter
from setwise.report.figures.sheet import FAINT_INK, GAP, INK, LINE, Ruler, Sheet, round_numbers
from setwise.report.findings import p_text
from setwise.report.projected import (
    NEITHER,
    NOISE_WARNING,
    classes_and_colors,
    like_neither,
    one_set,
    sets_with_same_genes,
    threshold_labels,
)
from setwise.report.wording import level_name, number, percent, set_title

_WIDTH, _HEIGHT, _BAND = 270.0, 180.0, 28.0
_MOST_LABELS = 12
_GUIDE: dict[str, Any] = {"color": "#BBBBBB", "linewidth": 0.6, "linestyle": "--", "zorder": 0}
_CENTROID = dict[str, Any](marker="X", markersize=9, markeredgecolor=INK, markeredgewidth=0.7)
_RING = {"marker": "o", "markerfacecolor": "none", "color": "black", "markeredgewidth": 0.7}


@shared_args(FIGURES)
def plot_set_projection(
    projection: Projection,
    gene_set: str,
    *,
    colors: Mapping[Any, Any] | None = None,
    title: str | None = None,
) -> Figure:
    """Plot one set's alpha against its beta, above the ordinary and held-out alphas side by side.

    Args:
        projection: The result of `project`.
        gene_set: The set's name.
        colors: Class to colour.
        title: By default, the set's description and name.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_set_projection(projection, "RAISED")
    """
    shown = one_set(projection, gene_set)
    if len(shown.undefined):
        raise ValueError(f"set {gene_set!r} has no axis to draw: its two centroids coincide")
    classes, palette = classes_and_colors(shown, colors)
    matrices = "alpha", "held_out_alpha", "beta", "outliers"
    points = pd.DataFrame({name: getattr(shown, name)[gene_set] for name in matrices})
    points["class"], points["neither"] = classes.array, like_neither(shown)[:, 0]

    sheet = Sheet()
    axes = _axes(sheet, points)
    _draw_thresholds(sheet, axes, points["beta"], shown)
    for end, level in enumerate((shown.reference, shown.test)):
        axes.plot([end], [0], color=palette[level], gid="centroid", clip_on=False, **_CENTROID)
    keys = _draw_samples(axes, points, palette)
    n_unlabelled = _label_outliers(sheet, axes, points)
    _draw_held_out(sheet, axes, points, {c: palette[c] for c in (shown.reference, shown.test)})
    symbols = [("centroid", _CENTROID | {"color": "white"}), (NEITHER, _RING | {"markersize": 7})]
    draw_legends(sheet, [Legend(str(classes.name), keys), Legend("", symbols)], 0, sheet.bottom)

    caption = _caption(projection, gene_set)
    if n_unlabelled:
        caption.append(f"Outliers without a label: {n_unlabelled:,}.")
    return sheet.finish(set_title(gene_set, shown.gene_sets) if title is None else title, caption)


def _axes(sheet: Sheet, points: pd.DataFrame) -> Axes:
    axes, alphas = sheet.axes(_WIDTH, _HEIGHT), points[["alpha", "held_out_alpha"]].to_numpy()
    low, high = np.nanmin(alphas), np.nanmax(alphas)
    low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
    axes.set_xlim(low, high)
    places = round_numbers(low, high)
    labels = list(map(number, places))
    sheet.ticks(axes.xaxis, places, labels)
    sheet.reserve(0, _HEIGHT, _WIDTH + sheet.plain.widest(labels) / 2, LINE)
    sheet.text(_WIDTH / 2, _HEIGHT + LINE + 2 * GAP, "Alpha: place along the axis", "center", "top")
    highest = points["beta"].max() or 1
    sheet.y_axis(axes, -0.06 * highest, 1.08 * highest, "Beta: distance from the axis", _HEIGHT)
    axes.axvline(0.5, **_GUIDE)
    axes.plot([0, 1], [0, 0], color=INK, linewidth=0.8, zorder=1)
    return axes


def _across(axes: Axes, alpha: Any) -> NDArray[np.float64]:
    low, high = axes.get_xlim()
    return (np.asarray(alpha) - low) / (high - low) * _WIDTH


def _down(axes: Axes, beta: Any) -> NDArray[np.float64]:
    low, high = axes.get_ylim()
    return (high - np.asarray(beta)) / (high - low) * _HEIGHT


def _draw_thresholds(sheet: Sheet, axes: Axes, beta: pd.Series, projection: Projection) -> None:
    small, last = Ruler(7), np.inf
    for z, label in zip(projection.outlier_thresholds, threshold_labels(projection), strict=True):
        if (height := beta.mean() + z * beta.std()) < beta.max():
            axes.axhline(height, gid="threshold", **_GUIDE)
            if (y := float(_down(axes, height))) < last - small.line:
                last = sheet.text(GAP, y, label, down="bottom", ruler=small, color=FAINT_INK)


def _draw_samples(
    axes: Axes, points: pd.DataFrame, palette: Mapping[Any, Any]
) -> list[tuple[str, dict[str, Any]]]:
    keys = []
    for level, color in palette.items():
        own = points[points["class"] == level]
        axes.plot(own["alpha"], own["beta"], linestyle="", gid="points", **dot(color, len(points)))
        keys.append((f"{level_name(level)} ({len(own):,})", dot(color)))
    far = points[points["neither"]]
    ring: dict[str, Any] = _RING | {"markersize": 1.6 * dot(INK, len(points))["markersize"]}
    axes.plot(far["alpha"], far["beta"], linestyle="", gid="neither", **ring)
    return keys


def _label_outliers(sheet: Sheet, axes: Axes, points: pd.DataFrame) -> int:
    """Name the farthest, and give the number left without a name."""
    outliers = points[points["neither"] | (points["outliers"] > 0)]
    named, small = outliers.nlargest(_MOST_LABELS, "beta"), Ruler(7)
    labels = np.array(small.labels(named.index, 110), dtype=object)
    spots = np.column_stack([_across(axes, named["alpha"]), _down(axes, named["beta"])])
    draw_callouts(sheet, small, labels, spots, _WIDTH, 1, _HEIGHT)
    return len(outliers) - len(named)


def _draw_held_out(
    sheet: Sheet, axes: Axes, points: pd.DataFrame, palette: Mapping[Any, Any]
) -> None:
    """Two bands on the plot's own scale, with a line from each sample's alpha to its held-out."""
    top = sheet.bottom + GAP
    middles = {"alpha": top + _BAND / 2, "held_out_alpha": top + 1.5 * _BAND}
    for y, name in zip(middles.values(), ("ordinary", "held out"), strict=True):
        sheet.text(-GAP, y, name, "right")
    sheet.reserve(0, top, _WIDTH, 2 * _BAND)
    guides = [[(x, top), (x, top + 2 * _BAND)] for x in _across(axes, [0, 0.5, 1])]
    sheet.lines(guides, "guides", _GUIDE["color"])
    for level, color in palette.items():
        own = points[points["class"] == level]
        shifts = jitter(np.arange(len(own))) * _BAND
        ends = [np.column_stack([_across(axes, own[n]), y + shifts]) for n, y in middles.items()]
        sheet.lines(np.stack(ends, axis=1), "moves", color, 0.5 if len(points) <= 50 else 0.1)
        for name, spots in zip(middles, ends, strict=True):
            sheet.markers(spots[:, 0], spots[:, 1], dot(color, len(points)), name)


def _caption(projection: Projection, gene_set: str) -> list[str]:
    row = projection.segregation.loc[gene_set]
    caption = [
        f"Genes: {int(row['n_genes']):,}; held-out accuracy: {percent(row['held_out_accuracy'])}; "
        f"adjusted p: {p_text(row['adjusted_p_value'])}.",
        NOISE_WARNING,
        "A held-out alpha comes from centroids that leave the sample out, and counts as correct on "
        "its class's side of 0.5.",
    ]
    if row["n_genes"] == 1:
        caption.append("With one gene, every sample lies on the axis.")
    duplicates = sets_with_same_genes(projection, dict.fromkeys([gene_set, *projection.gene_sets]))[
        0
    ]
    if duplicates[1:]:
        caption.append(f"Sets with the same genes: {format_list(duplicates[1:])}.")
    return caption
