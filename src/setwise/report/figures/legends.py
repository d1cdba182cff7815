"""Legends, and the coloured annotation strips that they explain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, Normalize, to_rgba, to_rgba_array
from numpy.typing import NDArray

from setwise.messages import counted, format_list
from setwise.report.colors import MISSING_COLOR, PALETTE, level_colors
from setwise.report.figures.sheet import GAP, LINE, Sheet, round_numbers
from setwise.report.ordering import groups, is_continuous
from setwise.report.wording import MISSING, level_name, number

_WIDTH = 110.0
_KEY = 8.0
_BETWEEN = 10.0
_OTHERS_COLOR = "#222222"
_RAMPS = ("viridis", "magma", "YlGn", "BuPu")


def swatch(color: Any) -> dict[str, Any]:
    return {"marker": "s", "markersize": _KEY - 0.5, "color": color, "markeredgewidth": 0}


@dataclass(frozen=True)
class ColorBar:
    """`ticks` maps values to labels. The flags say that some values lie beyond an end."""

    cmap: Colormap
    norm: Normalize
    ticks: Mapping[float, str] | None = None
    has_lower: bool = False
    has_higher: bool = False
    height: float = 60

    def draw(self, sheet: Sheet, x: float, y: float) -> None:
        top, length = y + LINE / 2, self.height - LINE
        low, high = np.asarray(self.norm.inverse([0, 1])).tolist()
        colors = self.cmap(np.linspace(1, 0, 64))[:, None]
        sheet.cells(x, top, _KEY, length, colors, "color bar")
        ends = (self.has_higher, top - 2, "^", 2.0), (self.has_lower, top + length + 2, "v", -1.0)
        for is_passed, tip, marker, beyond in ends:
            if is_passed:
                sheet.markers([x + _KEY / 2], [tip], swatch(self.cmap(beyond)) | {"marker": marker})
        ticks = self.ticks or {value: number(value) for value in round_numbers(low, high, 4)}
        marks, last = [], -np.inf
        for value in sorted(ticks, reverse=True):
            share = float(self.norm(value))
            place = top + length * (1 - share)
            if -1e-6 <= share <= 1 + 1e-6 and place - last >= 0.9 * LINE:
                label = sheet.plain.wrapped(ticks[value], _WIDTH, 1)
                sheet.text(x + _KEY + GAP, place, label, gid="color bar tick")
                marks.append([(x + _KEY, place), (x + _KEY + 2, place)])
                last = place
        sheet.lines(marks, "color bar ticks")


@dataclass(frozen=True)
class Legend:
    """A title, perhaps a colour bar, and entries: each a label and its marker's style."""

    title: str
    entries: Sequence[tuple[str, dict[str, Any]]] = field(default_factory=list)
    bar: ColorBar | None = None


def draw_legends(sheet: Sheet, legends: Sequence[Legend], top: float, bottom: float) -> None:
    """Stack the legends right of everything so far, starting a new column at `bottom`."""
    x, y = sheet.right + _BETWEEN, top
    for legend in legends:
        title = sheet.bold.wrapped(legend.title, _WIDTH, 4)
        labels = sheet.plain.labels((label for label, _ in legend.entries), _WIDTH, 2)
        heading = sheet.bold.height(title) + 1 if title else 0
        bar = legend.bar.height + 2 if legend.bar else 0
        heights = [
            max(sheet.plain.height(label), style.get("markersize", 0) + 1)
            for label, (_, style) in zip(labels, legend.entries, strict=True)
        ]
        if y > top and y + heading + bar + sum(heights) > bottom:
            x, y = sheet.right + _BETWEEN, top
        if title:
            sheet.text(x, y, title, down="top", ruler=sheet.bold, gid="legend title")
        if legend.bar:
            legend.bar.draw(sheet, x, y + heading)
        y += heading + bar
        for label, (_, style), height in zip(labels, legend.entries, heights, strict=True):
            middle, y = y + height / 2, y + height
            sheet.markers([x + _KEY / 2], [middle], style, gid="legend key")
            sheet.text(x + _KEY + GAP, middle, label, gid="legend label")
        y += _BETWEEN


@dataclass(frozen=True)
class Strip:
    """One annotation: a colour for each sample, and the legend that explains them."""

    rgba: NDArray[np.float64]
    legend: Legend


def strips(table: pd.DataFrame, colors: Mapping[str, Any]) -> list[Strip]:
    """Colour each column, going on through the palette so that columns look different."""
    if not isinstance(colors, Mapping):
        raise TypeError(f"colors must map an annotation to its levels' colours, not be {colors!r}")
    if unknown := [name for name in colors if name not in table.columns]:
        raise ValueError(
            f"colors names {format_list(unknown)}, but the annotations are [{format_list(table)}]"
        )
    made, n_colors, n_ramps = [], 0, 0
    for name, column in table.items():
        if is_continuous(column) and name not in colors:
            made.append(_continuous(column, _RAMPS[n_ramps % len(_RAMPS)]))
            n_ramps += 1
        else:
            made.append(_categorical(column, colors.get(name, {}), n_colors))
            n_colors += column.nunique()
    return made


def _continuous(column: pd.Series, ramp: str) -> Strip:
    values = np.ma.masked_invalid(column.to_numpy(dtype=float, na_value=np.nan))
    cmap = colormaps[ramp].with_extremes(bad=MISSING_COLOR)
    norm = Normalize(values.min(), values.max())
    entries = [(MISSING, swatch(MISSING_COLOR))] if np.ma.is_masked(values) else []
    return Strip(cmap(norm(values)), Legend(str(column.name), entries, ColorBar(cmap, norm)))


def _categorical(column: pd.Series, chosen: Any, first: int) -> Strip:
    codes, levels = groups(column)
    sizes = np.bincount(codes, minlength=len(levels) + 1)
    shown = list(range(len(levels)))
    if len(levels) > len(PALETTE):
        # More colours could not be told apart, so the rarest levels share one.
        commonest = np.argsort(-sizes[:-1], kind="stable")[: len(PALETTE) - 1]
        shown = [code for code in shown if code in commonest or levels[code] in chosen]
    colors = level_colors([levels[code] for code in shown], chosen, first)
    rgba = np.tile(to_rgba(_OTHERS_COLOR), (len(levels) + 1, 1))
    rgba[shown], rgba[-1] = to_rgba_array(colors), to_rgba(MISSING_COLOR)
    entries = [(level_name(levels[code]), swatch(tuple(rgba[code]))) for code in shown]
    if n_others := len(levels) - len(shown):
        entries.append((counted(n_others, "other"), swatch(_OTHERS_COLOR)))
    if sizes[-1]:
        entries.append((MISSING, swatch(MISSING_COLOR)))
    return Strip(rgba[codes], Legend(str(column.name), entries))
