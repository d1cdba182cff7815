"""Figures of a classifier's evaluation: confusion, ROC, calibration and missing genes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.report.colors import PALETTE, level_colors
from setwise.report.figures.legends import Legend, draw_legends, swatch
from setwise.report.figures.sheet import GAP, INK, LINE, Sheet, round_numbers
from setwise.report.wording import interval_text, level_name, number
from setwise.subtypes.evaluation_result import Evaluation

_SIDE, _CELL, _LABEL_WIDTH = 200.0, 34.0, 130.0
# Keeps a point at 0 or 1 clear of the axes.
_OVERHANG = 0.02
_INTERVALS = "Bars are 95% intervals."


@shared_args(FIGURES)
def plot_confusion(evaluation: Evaluation, *, title: str | None = None) -> Figure:
    """Draw the count of each true label's calls, shaded by its share of that label.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_confusion(evaluation)
    """
    table, sheet = evaluation.confusion, Sheet()
    counts = table.to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    height, width = np.multiply(counts.shape, _CELL)
    sheet.cells(0, 0, width, height, colormaps["Blues"](shares), "cells")
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.55 else INK
        x, y = (column + 0.5) * _CELL, (row + 0.5) * _CELL
        sheet.text(x, y, f"{count:,}", "center", color=ink, gid="count")
    names = sheet.plain.labels(map(level_name, table.columns), _LABEL_WIDTH, 2)
    is_upright = sheet.plain.widest(names) > _CELL
    for place, name in enumerate(names):
        middle = (place + 0.5) * _CELL
        if place < len(table):
            sheet.text(-GAP, middle, name, "right", gid="row label")
        sheet.text(
            middle, height + GAP, name, "center", "top", upright=is_upright, gid="column label"
        )
    sheet.text(width / 2, sheet.bottom + GAP, "Call", "center", "top", ruler=sheet.bold)
    sheet.text(sheet.left - GAP, height / 2, "Label", "right", ruler=sheet.bold, upright=True)
    accuracy = interval_text(*evaluation.metrics.loc["accuracy"])
    caption = [
        f"Accuracy {accuracy} in {counted(counts.sum(), 'sample')}, with its 95% interval.",
        "Shades show each row's shares.",
    ]
    return sheet.finish(title, caption + _uncalled(evaluation, "count as wrong"))


@shared_args(FIGURES)
def plot_roc(
    evaluation: Evaluation, *, colors: Mapping[Any, Any] | None = None, title: str | None = None
) -> Figure:
    """Draw each class's ROC curve against the rest.

    Args:
        colors: Class to colour.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_roc(evaluation, colors={"drug": "crimson"})
    """
    sheet, entries = Sheet(), []
    axes = _share_axes(sheet, "False positive rate", "True positive rate")
    _draw_diagonal(axes)
    areas = evaluation.by_class["auc"]
    for label, color in zip(
        areas.index, level_colors(list(areas.index), colors or {}), strict=True
    ):
        if not np.isnan(areas[label]):
            rates = roc_curve(evaluation.truth == label, evaluation.probabilities[label])[:2]
            axes.plot(*rates, color=color, linewidth=1.2, gid="curve")
            entries.append((f"{level_name(label)}: {areas[label]:.3f}", swatch(color)))
    if not entries:
        return sheet.finish(title, ["There is no curve, because all samples have one label."])
    draw_legends(sheet, [Legend("AUC", entries)], 0, _SIDE)
    mean = interval_text(*evaluation.metrics.loc["auc"])
    caption = [f"Each class against the rest. Mean AUC {mean}, with its 95% interval."]
    return sheet.finish(title, caption + _uncalled(evaluation, "have equal probabilities"))


@shared_args(FIGURES)
def plot_calibration(evaluation: Evaluation, *, title: str | None = None) -> Figure:
    """Plot how often calls are right against the probability that they state.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_calibration(evaluation)
    """
    table, sheet = evaluation.calibration, Sheet()
    axes = _share_axes(sheet, "Probability of the call", "Share of calls that are right")
    _draw_diagonal(axes)
    _draw_accuracies(axes, table["probability"], table, "")
    caption = [
        "Calls are grouped by probability, in steps of 0.1. Calibrated ones lie on the diagonal.",
        _INTERVALS,
        f"The groups' sizes, from the left: {'; '.join(f'{n:,}' for n in table['n_samples'])}.",
    ]
    return sheet.finish(
        title, (caption if len(table) else []) + _uncalled(evaluation, "are not shown")
    )


@shared_args(FIGURES)
def plot_missing_genes(accuracies: pd.DataFrame, *, title: str | None = None) -> Figure:
    """Plot accuracy against the number of genes hidden.

    Args:
        accuracies: The table of `accuracy_by_missing`.

    Returns:
        A matplotlib figure.

    Example:
        >>> table = setwise.accuracy_by_missing(model, values[20:], treatment[20:], [0, 2])
        >>> figure = setwise.plot_missing_genes(table)
    """
    counts, sheet = accuracies.index.to_numpy(), Sheet()
    panel = f", of {accuracies.attrs['n_genes']}" if "n_genes" in accuracies.attrs else ""
    axes = _share_axes(sheet, f"More genes missing{panel}", "Accuracy", max(counts.max(), 5))
    _draw_accuracies(axes, counts, accuracies, "-")
    caption = ["Genes are hidden at random in each sample.", _INTERVALS]
    if (accuracies["share_called"] < 1).any():
        axes.plot(counts, accuracies["share_called"], "--", color=PALETTE[0], gid="share called")
        caption.append("The dashed line is the share that get a call; the rest count as wrong.")
    return sheet.finish(title, caption)


def _share_axes(sheet: Sheet, x_label: str, y_label: str, x_end: float = 1) -> Axes:
    axes = sheet.axes(_SIDE, _SIDE)
    sheet.y_axis(axes, -_OVERHANG, 1 + _OVERHANG, y_label, _SIDE)
    axes.set_xlim(-_OVERHANG * x_end, (1 + _OVERHANG) * x_end)
    places = round_numbers(0, x_end)
    sheet.ticks(axes.xaxis, places, list(map(number, places)))
    sheet.reserve(0, _SIDE, _SIDE + GAP, LINE + GAP)
    sheet.text(_SIDE / 2, _SIDE + LINE + 2 * GAP, x_label, "center", "top", gid="x label")
    return axes


def _draw_diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color="#BBBBBB", linewidth=0.6, zorder=0, gid="diagonal")


def _draw_accuracies(axes: Axes, xs: Any, table: pd.DataFrame, line: str) -> None:
    style: dict[str, Any] = {"color": PALETTE[1], "linewidth": 1}
    axes.vlines(xs, table["low"], table["high"], gid="intervals", **style)
    axes.plot(xs, table["accuracy"], f"o{line}", markersize=3.5, gid="accuracy", **style)


def _uncalled(evaluation: Evaluation, treatment: str) -> list[str]:
    count = (~evaluation.has_call).sum()
    return [f"Samples without a call ({count:,}) {treatment}."] if count else []
