"""Dot plots of any named rows: along an axis, or in a grid of rows x columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from setwise.report.figures.legends import ColorBar, Legend, draw_legends
from setwise.report.figures.sheet import FAINT_INK, GAP, INK, LINE, Sheet, round_numbers
from setwise.report.wording import number

_SMALLEST, _LARGEST = 2.5, 12.0
_STEP, _LABEL_WIDTH, _AXIS_WIDTH = _LARGEST + 3, 210.0, 170.0
_GUIDE_COLOR, _KEY_COLOR = "#E6E6E6", "#BBBBBB"
_RIM, _BOLD_RIM = 0.3, 1.1


@dataclass(frozen=True)
class DotSizes:
    """A dot's area follows its value up to the largest of the `keys`, which map values to text."""

    label: str
    values: ArrayLike
    keys: Mapping[float, str]

    def diameters(self, values: ArrayLike) -> NDArray[np.float64]:
        shares = np.clip(np.asarray(values, float) / max(self.keys), 0, 1)
        return np.maximum(_LARGEST * np.sqrt(shares), _SMALLEST)

    def legend(self) -> Legend:
        sizes = self.diameters(list(self.keys))
        return Legend(self.label, list(zip(self.keys.values(), map(_key, sizes), strict=True)))


@dataclass(frozen=True)
class DotColors:
    """`ticks` maps values to labels, in place of round numbers on the colour bar."""

    label: str
    values: ArrayLike
    cmap: Colormap
    norm: Normalize
    ticks: Mapping[float, str] | None = None

    def legend(self) -> Legend:
        values = np.asarray(self.values, float)
        beyond = bool((values < self.norm.vmin).any()), bool((values > self.norm.vmax).any())
        return Legend(self.label, bar=ColorBar(self.cmap, self.norm, self.ticks, *beyond))


def dots_on_axis(
    positions: pd.Series,
    sizes: DotSizes,
    colors: DotColors,
    *,
    x_label: str,
    notes: pd.Series | None = None,
    title: str | None = None,
    caption: Sequence[str] = (),
) -> Figure:
    """Draw a row for each of the `positions`, named by their index, on an axis that includes 0."""
    sheet = Sheet()
    ys, height = _label_rows(sheet, positions.index, _AXIS_WIDTH, notes)
    low, high = min(positions.min(), 0), max(positions.max(), 0)
    margin = 0.08 * (high - low or 1)
    low, high = low - margin * (low < 0), high + margin * (high > 0 or low == 0)

    def across(values: Any) -> NDArray[np.float64]:
        return (np.asarray(values, float) - low) / (high - low) * _AXIS_WIDTH

    zero, ticks = float(across(0)), round_numbers(low, high, 5)
    sheet.lines([[(zero, 0), (zero, height)]], "zero", FAINT_INK)
    marks = [[(x, height), (x, height + 2.5)] for x in across(ticks)]
    sheet.lines([[(0, height), (_AXIS_WIDTH, height)], *marks], "x axis", INK)
    for x, value in zip(across(ticks), ticks, strict=True):
        sheet.text(x, height + GAP + 1, number(value), "center", "top", gid="x tick")
    label = sheet.plain.wrapped(x_label, _AXIS_WIDTH + 40, 5)
    sheet.text(_AXIS_WIDTH / 2, height + LINE + 2 * GAP, label, "center", "top", gid="x label")
    spots = np.column_stack([across(positions), ys])
    _draw_dots(sheet, spots, sizes, colors, np.zeros(len(ys), bool))
    draw_legends(sheet, [colors.legend(), sizes.legend()], 0, sheet.bottom)
    return sheet.finish(title, caption)


def dot_grid(
    is_marked: pd.DataFrame,
    sizes: DotSizes,
    colors: DotColors,
    *,
    mark_label: str | None,
    notes: pd.Series | None = None,
    title: str | None = None,
    caption: Sequence[str] = (),
) -> Figure:
    """Draw rows x columns, named as in `is_marked`, whose true cells get a bold rim.

    The values of `sizes` and `colors` have that shape too. NaN leaves a cell empty.
    """
    sheet, step = Sheet(), _STEP + 3
    xs, width = (np.arange(is_marked.shape[1]) + 0.5) * step, is_marked.shape[1] * step
    ys, height = _label_rows(sheet, is_marked.index, width, notes)
    sheet.lines([[(x, 0), (x, height)] for x in xs], "guides", _GUIDE_COLOR, 0.5)
    for x, label in zip(xs, sheet.plain.labels(is_marked.columns, 130), strict=True):
        sheet.text(x, height + GAP, label, "center", "top", upright=True, gid="column label")
    spots = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    _draw_dots(sheet, spots, sizes, colors, is_marked.to_numpy(bool).ravel())
    rim = _key(8) | {"color": "white", "markeredgewidth": _BOLD_RIM}
    marks = [] if mark_label is None else [Legend("", [(mark_label, rim)])]
    draw_legends(sheet, [colors.legend(), sizes.legend(), *marks], 0, max(sheet.bottom, 220))
    return sheet.finish(title, caption)


def size_keys(largest: float) -> dict[float, str]:
    """Choose up to three round counts for a key of sizes, the last of which covers `largest`."""
    steps = np.outer(10 ** np.arange(10), [1, 2, 5]).ravel()
    last = int(np.searchsorted(steps, largest))
    return {step: f"{step:,}" for step in sorted(steps[last::-2][:3].tolist())}


def _key(diameter: float) -> dict[str, Any]:
    rim = {"markeredgecolor": INK, "markeredgewidth": _RIM}
    return {"marker": "o", "markersize": diameter, "color": _KEY_COLOR, **rim}


def _label_rows(
    sheet: Sheet, names: pd.Index, width: float, notes: pd.Series | None
) -> tuple[NDArray[np.float64], float]:
    """Give the rows' middles and their whole height. A long name takes a second line."""
    labels = sheet.plain.labels(names, _LABEL_WIDTH, 2)
    heights = np.array([max(sheet.plain.height(label) + 2, _STEP) for label in labels])
    ys = np.cumsum(heights) - heights / 2
    sheet.reserve(0, 0, width, heights.sum())
    sheet.lines([[(0, y), (width, y)] for y in ys], "guides", _GUIDE_COLOR, 0.5)
    for y, label in zip(ys, labels, strict=True):
        sheet.text(-GAP, y, label, "right", gid="row label")
    if notes is not None:
        x = width + 2 * GAP
        sheet.text(x, 0, str(notes.name), down="bottom", ruler=sheet.bold, gid="notes title")
        for y, note in zip(ys, notes, strict=True):
            sheet.text(x, y, note, color=FAINT_INK, gid="row note")
    return ys, float(heights.sum())


def _draw_dots(
    sheet: Sheet,
    spots: NDArray[np.float64],
    sizes: DotSizes,
    colors: DotColors,
    is_marked: NDArray[np.bool_],
) -> None:
    diameters, shades = sizes.diameters(sizes.values).ravel(), np.ravel(colors.values)
    is_known = ~np.isnan(diameters) & ~np.isnan(shades)
    rgba, rims = colors.cmap(colors.norm(shades[is_known])), np.where(is_marked, _BOLD_RIM, _RIM)
    sheet.dots(spots[is_known], diameters[is_known], rgba, rims[is_known], "dots")
