"""Legends of known size, stacked in columns beside a figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.colors import Colormap, Normalize

from setwise.report.figures.sheet import GAP, Sheet, round_numbers
from setwise.report.figures.text import LINE
from setwise.report.wording import number

_WIDTH = 110.0
_KEY = 8.0
_BETWEEN = 10.0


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
        if y > top and y + heading + bar + sum(map(sheet.plain.height, labels)) > bottom:
            x, y = sheet.right + _BETWEEN, top
        if title:
            sheet.text(x, y, title, down="top", ruler=sheet.bold, gid="legend title")
        if legend.bar:
            legend.bar.draw(sheet, x, y + heading)
        y += heading + bar
        for label, (_, style) in zip(labels, legend.entries, strict=True):
            middle = y + sheet.plain.height(label) / 2
            sheet.markers([x + _KEY / 2], [middle], style, gid="legend key")
            y = sheet.text(x + _KEY + GAP, middle, label, gid="legend label")
        y += _BETWEEN
