"""The one heatmap: any rows x columns table, with annotated columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, Normalize, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray

from setwise.data.samples import places_by_id, sample_column
from setwise.messages import counted
from setwise.report.colors import MISSING_COLOR, PALETTE
from setwise.report.figures.legends import ColorBar, Legend, draw_legends, strips, swatch
from setwise.report.figures.sheet import DPI, FAINT_INK, GAP, INK, LINE, Sheet
from setwise.report.ordering import MOST_CLUSTERED, Ordering, by_similarity, groups, is_continuous
from setwise.report.wording import MISSING

Key = tuple[str, dict[str, Any]]
_NARROW = 2.5
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
MOST_LABELLED_ROWS, MOST_LABELLED_COLUMNS = 200, 50
_ROW = LINE + 0.6
_TREE = 26.0
_MOST_DPI = 400


@dataclass(frozen=True)
class Mark:
    """A marker on some cells, or on narrow ones a black tick that is `tick` of their height.

    `cells` is shaped and ordered like the heatmap's values.
    """

    label: str
    cells: Any
    marker: str = "o"
    color: str = "black"
    tick: float = 0.4

    def draw(self, sheet: Sheet, middles: NDArray[np.float64], cell: tuple[float, float]) -> Key:
        style = dict[str, Any](marker=self.marker, color=self.color, markeredgewidth=0.5)
        if cell[0] < _NARROW:
            # Markers would cover their neighbours, and their rims would merge into a band.
            style |= {"marker": "|", "color": "black", "markersize": self.tick * cell[1]}
            sheet.markers(middles[:, 0], middles[:, 1], style, "mark")
            return self.label, style
        # A rim shows on cells of the marker's own shade, but would be all there is of "x" or "+".
        if self.marker not in tuple("x+|_1234"):
            style["markeredgecolor"] = "black" if min(to_rgb(self.color)) > 0.5 else "white"
        size = float(np.clip(0.8 * min(cell), 3, 5))
        sheet.markers(middles[:, 0], middles[:, 1], style | {"markersize": size}, "mark")
        return self.label, style | {"markersize": 5}


@dataclass(frozen=True)
class Veil:
    """Cells whose colour alone would mislead. Half of each is black, or all of a narrow one."""

    label: str
    cells: Any

    def draw(self, sheet: Sheet, middles: NDArray[np.float64], cell: tuple[float, float]) -> Key:
        is_fine = min(cell) < _NARROW
        outline = _SQUARE if is_fine else _SQUARE[[0, 1, 3]]
        sheet.shapes(middles[:, None] + outline * cell, "black", "veil", is_fine=is_fine)
        # A marker's y runs up.
        return self.label, swatch("black") | {"marker": outline * (1, -1)}


def heatmap(
    values: pd.DataFrame,
    *,
    color_label: str,
    cmap: str | Colormap = "RdBu_r",
    norm: Normalize | None = None,
    color_ticks: Mapping[float, str] | None = None,
    annotations: pd.DataFrame | None = None,
    annotation_colors: Mapping[str, Mapping[Any, Any]] | None = None,
    cluster_rows: bool = True,
    cluster_columns: bool = True,
    order_by: Sequence[str] = (),
    column_ranks: NDArray[np.float64] | None = None,
    row_notes: pd.DataFrame | None = None,
    lesser_rows: Sequence[bool] | None = None,
    marks: Sequence[Mark] = (),
    veil: Veil | None = None,
    row_noun: str = "row",
    column_noun: str = "column",
    title: str | None = None,
    caption: Sequence[str] = (),
) -> Figure:
    """Draw a table of numbers, labelled by its index and columns. NaN is grey.

    Args:
        color_label: What the colours measure.
        norm: By default, symmetric about zero and wide enough for every value.
        color_ticks: Value to label, in place of round numbers on the colour bar.
        annotations: Indexed by the values' columns. Each of its columns is a strip with a legend.
        annotation_colors: Annotation to level to colour.
        order_by: Annotations to sort the columns by. Ties stay in clustered or given order.
        column_ranks: A number for each column, which breaks those ties instead.
        row_notes: Columns of short texts, with a row for each of the values', in their order.
        lesser_rows: True for each row to put below a line, with fainter text.
        row_noun, column_noun: What to call rows and columns when there are too many to label.
        caption: Sentences to print under the figure.
    """
    if values.empty:
        raise ValueError(
            f"there is nothing to draw in {counted(len(values), row_noun)} x "
            f"{counted(values.shape[1], column_noun)}"
        )
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError("a heatmap cannot show infinity; replace it with a number or NaN")
    if annotations is None:
        annotations = pd.DataFrame(index=values.columns)
    joined = places_by_id("annotations", annotations.index, list(values.columns), column_noun)
    annotations = annotations.iloc[joined]
    keys = [sample_column(annotations, name, "annotations") for name in order_by]
    sorters = keys if column_ranks is None else [*keys, pd.Series(column_ranks)]
    is_lesser = np.zeros(len(numbers), bool) if lesser_rows is None else np.array(lesser_rows)
    is_split = is_lesser.any() and not is_lesser.all()
    rows = _order(numbers, cluster_rows, [pd.Series(is_lesser)] if is_split else [])
    grid = _Grid(rows, _order(numbers.T, cluster_columns, sorters))
    sheet = grid.sheet

    legend = _draw_values(grid, numbers, color_label, cmap, norm, color_ticks)
    mark_keys = [veil.draw(sheet, grid.middles(veil), grid.cell)] if veil else []
    mark_keys += [mark.draw(sheet, grid.middles(mark), grid.cell) for mark in marks]
    grid.draw_group_borders(keys)
    legends = _draw_annotations(grid, annotations, annotation_colors or {})
    grid.label_rows(values.index, row_notes, row_noun, is_lesser)
    if is_split:
        y = grid.height * (1 - is_lesser.mean())
        sheet.lines([[(0, y), (sheet.right, y)]], "row border", INK, 0.8)
    grid.draw_trees(sheet.top - GAP / 2 if legends else -GAP / 2)
    grid.label_columns(values.columns, column_noun)
    legends = [legend, *([Legend("", mark_keys)] if mark_keys else []), *legends]
    draw_legends(sheet, legends, sheet.top, max(sheet.bottom, sheet.top + 260))

    sides = (cluster_rows, len(numbers), row_noun), (cluster_columns, len(numbers.T), column_noun)
    unclustered = [
        f"The {counted(size, noun)} are too many to cluster, and follow their first principal axis."
        for is_asked, size, noun in sides
        if is_asked and size > MOST_CLUSTERED
    ]
    return sheet.finish(title, [*caption, *unclustered])


def _order(numbers: NDArray[np.float64], cluster: bool, keys: list[pd.Series]) -> Ordering:
    ordering = by_similarity(numbers) if cluster else Ordering(np.arange(len(numbers)))
    if not keys:
        return ordering
    codes = [groups(key)[0][ordering.places] for key in reversed(keys)]
    return Ordering(ordering.places[np.lexsort(codes)])


class _Grid:
    """The cells' rectangle, with its top left corner at the sheet's origin, and its margins."""

    def __init__(self, rows: Ordering, columns: Ordering) -> None:
        self.rows, self.columns = rows, columns
        self.shape = n_rows, n_columns = len(rows.places), len(columns.places)
        self.height = n_rows * _ROW if n_rows <= MOST_LABELLED_ROWS else 540
        if n_columns <= MOST_LABELLED_COLUMNS:
            self.width = n_columns * float(np.clip(130 / n_columns, 0.9 * LINE, 24))
        else:
            self.width = 400
        # Enough pixels that no row or column falls between two of them.
        needed = np.ceil(72 * max(n_rows / self.height, n_columns / self.width))
        self.sheet = Sheet(float(np.clip(needed, DPI, _MOST_DPI)))
        self.xs = (np.arange(n_columns) + 0.5) * self.width / n_columns
        self.ys = (np.arange(n_rows) + 0.5) * self.height / n_rows
        self.cell = self.width / n_columns, self.height / n_rows
        self.labels_x = self.width + GAP

    def arranged(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells[np.ix_(self.rows.places, self.columns.places)]

    def middles(self, mark: Mark | Veil) -> NDArray[np.float64]:
        cells = np.asarray(mark.cells)
        if cells.shape != self.shape or cells.dtype != bool:
            raise ValueError(
                f"mark {mark.label!r} needs True or False for each of {self.shape} cells"
            )
        rows, columns = np.nonzero(self.arranged(cells))
        return np.column_stack([self.xs[columns], self.ys[rows]])

    def draw_group_borders(self, keys: list[pd.Series]) -> None:
        if keys and not is_continuous(keys[0]) and keys[0].nunique() <= len(PALETTE):
            starts = np.flatnonzero(np.diff(groups(keys[0])[0][self.columns.places])) + 1
            borders = [[(x, 0), (x, self.height)] for x in starts * self.width / len(self.xs)]
            self.sheet.lines(borders, "group borders", INK, 0.8)

    def draw_trees(self, top: float) -> None:
        if self.rows.tree is not None:
            corners = self.rows.branches()[..., ::-1] * (-_TREE, self.height) - (GAP / 2, 0)
            self.sheet.lines(corners, "row tree")
            self.sheet.reserve(-_TREE - GAP / 2, 0, _TREE, self.height)
        if self.columns.tree is not None:
            corners = self.columns.branches() * (self.width, -_TREE) + (0, top)
            self.sheet.lines(corners, "column tree", width=0.6 if len(self.xs) < 200 else 0.3)
            self.sheet.reserve(0, top - _TREE, self.width, _TREE)

    def label_rows(
        self, names: pd.Index, notes: pd.DataFrame | None, noun: str, is_lesser: NDArray[np.bool_]
    ) -> None:
        sheet, x = self.sheet, self.labels_x
        if len(names) > MOST_LABELLED_ROWS:
            sheet.text(x, self.height / 2, counted(len(names), noun), upright=True, gid="row count")
            return
        labels = sheet.plain.labels(names, 290)
        inks = np.where(is_lesser[self.rows.places], FAINT_INK, INK).tolist()
        for y, place, ink in zip(self.ys, self.rows.places, inks, strict=True):
            sheet.text(x, y, labels[place], color=ink, gid="row label")
        if notes is not None:
            if len(notes) != len(names):
                raise ValueError(f"{counted(len(notes), 'note')} for {counted(len(names), noun)}")
            ends = [x + sheet.plain.width(labels[place]) + GAP / 2 for place in self.rows.places]
            x = sheet.right + GAP
            guides = [[(end, y), (x - GAP / 2, y)] for end, y in zip(ends, self.ys, strict=True)]
            sheet.lines(guides, "guides", "#DDDDDD", 0.4)
            for name, column in notes.iloc[self.rows.places].items():
                for y, note, ink in zip(self.ys, column, inks, strict=True):
                    if note:
                        sheet.text(x, y, note, color=ink, gid="row note")
                heading = sheet.bold.wrapped(name, 48, 2)
                sheet.text(x, -GAP / 2, heading, down="bottom", ruler=sheet.bold, gid="notes title")
                x = sheet.right + GAP

    def label_columns(self, names: pd.Index, noun: str) -> None:
        sheet, y = self.sheet, self.height + GAP
        if len(names) > MOST_LABELLED_COLUMNS:
            count = counted(len(names), noun)
            sheet.text(self.width / 2, y, count, "center", "top", gid="column count")
            return
        labels = sheet.plain.labels(names, 130)
        for x, place in zip(self.xs, self.columns.places, strict=True):
            sheet.text(x, y, labels[place], "center", "top", upright=True, gid="column label")


def _draw_values(
    grid: _Grid,
    numbers: NDArray[np.float64],
    label: str,
    cmap: str | Colormap,
    norm: Normalize | None,
    ticks: Mapping[float, str] | None,
) -> Legend:
    known = numbers[~np.isnan(numbers)]
    if norm is None:
        reach = np.abs(known).max(initial=0) or 1
        norm = Normalize(-reach, reach)
    if norm.vmin is None or norm.vmax is None or norm.vmin >= norm.vmax:
        raise ValueError("norm needs a vmin below its vmax")
    cmap = colormaps.get_cmap(cmap).with_extremes(bad=MISSING_COLOR)
    rgba = cmap(norm(np.ma.masked_invalid(grid.arranged(numbers))))
    grid.sheet.cells(0, 0, grid.width, grid.height, rgba, "cells")
    beyond = bool((known < norm.vmin).any()), bool((known > norm.vmax).any())
    entries = [(MISSING, swatch(MISSING_COLOR))] if known.size < numbers.size else []
    return Legend(label, entries, ColorBar(cmap, norm, ticks, *beyond, height=80))


def _draw_annotations(grid: _Grid, table: pd.DataFrame, colors: Mapping[str, Any]) -> list[Legend]:
    made, sheet = strips(table, colors), grid.sheet
    for y, strip in zip(np.arange(-len(made), 0) * _ROW - GAP / 2, made, strict=True):
        rgba = strip.rgba[None, grid.columns.places]
        sheet.cells(0, y + 0.5, grid.width, _ROW - 1, rgba, "annotation")
        name = sheet.bold.wrapped(strip.legend.title, 160, 1)
        sheet.text(grid.labels_x, y + _ROW / 2, name, ruler=sheet.bold, gid="annotation name")
    return [strip.legend for strip in made]
