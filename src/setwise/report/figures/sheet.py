"""A figure that is laid out once and then cut to fit, and the measuring of its text.

Lengths are in points.
"""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, takewhile
from typing import Any, Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import CircleCollection, LineCollection, PolyCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Bbox, BboxTransformFrom, TransformedBbox

from setwise.report.wording import number, one_line

SIZE = 8.0
LINE = 1.3 * SIZE
# Hinting widens text by a few percent at some resolutions.
_SLACK = 1.06
INK, FAINT_INK = "#1a1a1a", "#555555"
GAP = 4.0
DPI = 150
_MARGIN = 6.0
_TICK = 2.5
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
_SHARE_BEFORE = {"left": 0, "top": 0, "center": 0.5, "right": 1, "bottom": 1}


@cache
def _widths(font: FontProperties) -> dict[str, float]:
    """Laying out whole labels is slow, so each character is measured once for each font."""
    return {}


class Ruler:
    """Measures text in the user's font family."""

    def __init__(self, size: float = SIZE, weight: str = "normal") -> None:
        self.font = FontProperties(size=size, weight=weight)
        self.line = LINE * size / SIZE
        self._reference = FontProperties(size=SIZE, weight=weight)
        self._known, self._scale = _widths(self._reference), _SLACK * size / SIZE

    def _measure(self, text: str) -> float:
        if text not in self._known:
            extent = text_to_path.get_text_width_height_descent(text, self._reference, False)
            self._known[text] = extent[0]
        return self._known[text]

    def _advance(self, character: str) -> float:
        # Between bars, so that spaces and side bearings count.
        return (self._measure(f"|{character}|") - self._measure("||")) * self._scale

    def width(self, text: str) -> float:
        return max(sum(map(self._advance, line)) for line in text.split("\n"))

    def widest(self, texts: Iterable[str]) -> float:
        return max(map(self.width, texts), default=0)

    def height(self, text: str) -> float:
        return self.line * (text.count("\n") + 1)

    def _n_fitting(self, text: str, width: float) -> int:
        ends = accumulate(map(self._advance, text))
        return sum(1 for _ in takewhile(lambda end: end <= width, ends))

    def shortened(self, text: str, width: float) -> str:
        """Cut the middle, since related names differ at either end."""
        if self._n_fitting(text, width) == len(text):
            return text
        room = (width - self._advance("…")) / 2
        head, tail = self._n_fitting(text, room), self._n_fitting(text[::-1], room)
        start, end = text[:head], text[len(text) - tail :]
        if " " in start[head // 2 :] and " " in end[: tail // 2]:
            return f"{start.rpartition(' ')[0]} … {end.partition(' ')[2]}"
        return f"{start}…{end}"

    def wrapped(self, value: object, width: float, most_lines: int = 3) -> str:
        rest, lines = one_line(value), list[str]()
        while len(lines) < most_lines - 1 and (end := self._n_fitting(rest, width)) < len(rest):
            after_break = max(rest.rfind(" ", 0, end + 1), rest.rfind("_", 0, end)) + 1
            end = after_break if after_break > end / 3 else max(end, 1)
            lines.append(rest[:end].rstrip())
            rest = rest[end:].lstrip()
        return "\n".join([*lines, self.shortened(rest, width)])

    def labels(self, values: Iterable[object], width: float, most_lines: int = 1) -> list[str]:
        """Fit each value to the width, numbering those that would then read alike."""
        fitted = [self.wrapped(value, width, most_lines) for value in values]
        counts, seen = Counter(fitted), Counter[str]()
        for place, label in enumerate(fitted):
            if counts[label] > 1:
                seen[label] += 1
                fitted[place] = f"{label} [{seen[label]}]"
        return fitted


class NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def savefig(self, *args: Any, **options: Any) -> None:
        # Hinting takes a quarter of the time to save a PNG, and does not show at our resolutions.
        with rc_context({"text.hinting": "no_hinting"}):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


class Sheet:
    """x runs right and y runs down, from any origin. A `gid` names an artist for later edits."""

    def __init__(self, dpi: float = DPI) -> None:
        self.figure = NotebookFigure(dpi=dpi, facecolor="white")
        self.figure.set_layout_engine("none")
        self.plain, self.bold = Ruler(), Ruler(weight="bold")
        self.left = self.top = self.right = self.bottom = 0.0
        self._page = Bbox.unit()
        self._transform = BboxTransformFrom(self._page) + self.figure.transFigure
        self._axes: list[tuple[Axes, Bbox]] = []

    def reserve(self, x: float, y: float, width: float, height: float) -> None:
        self.left, self.right = min(self.left, x), max(self.right, x + width)
        self.top, self.bottom = min(self.top, y), max(self.bottom, y + height)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        across: Literal["left", "center", "right"] = "left",
        down: Literal["top", "center", "bottom"] = "center",
        *,
        ruler: Ruler | None = None,
        upright: bool = False,
        color: str = INK,
        gid: str | None = None,
    ) -> float:
        """Write text exactly as it is, and give the y of its lower edge."""
        ruler = ruler or self.plain
        width, height = (ruler.width(text), ruler.height(text))[:: -1 if upright else 1]
        top = y - height * _SHARE_BEFORE[down]
        self.reserve(x - width * _SHARE_BEFORE[across], top, width, height)
        self.figure.text(
            x, y, text, ha=across, va=down, rotation=90 * upright, fontproperties=ruler.font,
            color=color, gid=gid, transform=self._transform, **_AS_TYPED,
        )  # fmt: skip
        return top + height

    def lines(self, paths: Any, gid: str, color: str = FAINT_INK, width: float = 0.6) -> None:
        lines = LineCollection(paths, colors=color, linewidths=width, gid=gid)
        lines.set_transform(self._transform)
        self.figure.add_artist(lines)

    def shapes(self, corners: Any, color: str, gid: str, *, is_fine: bool) -> None:
        """Fill polygons. Fine ones keep to whole pixels, as fine cells do."""
        shapes = PolyCollection(
            corners, facecolors=color, linewidths=0, antialiaseds=not is_fine, snap=False,
            rasterized=is_fine, gid=gid, transform=self._transform,
        )  # fmt: skip
        self.figure.add_artist(shapes)

    def markers(self, x: Any, y: Any, style: dict[str, Any], gid: str | None = None) -> None:
        points = Line2D(x, y, linestyle="", gid=gid, transform=self._transform, **style)
        self.figure.add_artist(points)

    def dots(self, spots: Any, diameters: Any, rgba: Any, rims: Any, gid: str) -> None:
        """Draw circles above any lines, each with its own size, colour and width of rim."""
        dots = CircleCollection(
            np.pi * (diameters / 2) ** 2, offsets=spots, offset_transform=self._transform,
            facecolors=rgba, edgecolors=INK, linewidths=rims, zorder=3, gid=gid,
        )  # fmt: skip
        self.figure.add_artist(dots)

    def cells(self, x: float, y: float, width: float, height: float, rgba: Any, gid: str) -> None:
        """Fill a rectangle with a rows x columns x 4 array of colours."""
        n_rows, n_columns = rgba.shape[:2]
        xs, ys = np.linspace(x, x + width, n_columns + 1), np.linspace(y, y + height, n_rows + 1)
        # Small cells go into a PDF as one image: as shapes they are slow, and show seams.
        is_fine = min(width / n_columns, height / n_rows) < 6
        mesh = QuadMesh(
            np.stack(np.meshgrid(xs, ys), axis=-1), antialiased=False,
            facecolors=rgba.reshape(-1, 4), edgecolors="none" if is_fine else "white",
            linewidths=0.4, rasterized=is_fine, gid=gid, transform=self._transform,
        )  # fmt: skip
        self.figure.add_artist(mesh)
        self.reserve(x, y, width, height)

    def image(self, x: float, y: float, width: float, height: float, rgba: Any, gid: str) -> None:
        """As `cells`, for colours as fine as pixels."""
        box = TransformedBbox(Bbox.from_bounds(x, y, width, height), self._transform)
        image = BboxImage(box, origin="upper", interpolation="nearest", gid=gid)
        image.set_data(np.round(255 * rgba).astype(np.uint8))
        self.figure.add_artist(image)
        self.reserve(x, y, width, height)

    def axes(self, width: float, height: float) -> Axes:
        """Add axes with their top left corner at the origin."""
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none")
        axes.grid(False)
        for side, spine in axes.spines.items():
            spine.set(visible=side in ("left", "bottom"), color=INK, linewidth=0.6)
        axes.tick_params(
            direction="out", length=_TICK, width=0.6, pad=_TICK, colors=INK, labelsize=SIZE,
            left=True, bottom=True, top=False, right=False,
        )  # fmt: skip
        self._axes.append((axes, Bbox.from_extents(0, height, width, 0)))
        self.reserve(0, -LINE / 2, width, height + LINE)
        return axes

    def ticks(self, axis: Axis, places: Any, labels: Sequence[str], **style: Any) -> None:
        """Fix the ticks, so that their size is known now. The caller reserves their room."""
        axis.set_minor_locator(NullLocator())
        axis.set_ticks(places, labels, fontproperties=self.plain.font, **_AS_TYPED, **style)

    def y_axis(self, axes: Axes, low: float, high: float, label: str, height: float) -> None:
        axes.set_ylim(low, high)
        places = round_numbers(low, high)
        labels = list(map(number, places))
        self.ticks(axes.yaxis, places, labels)
        x = -self.plain.widest(labels) - 2 * _TICK - GAP
        self.text(x, height / 2, label, "right", upright=True, gid="y label")

    def finish(self, title: str | None, caption: Sequence[str]) -> Figure:
        """Put the title above everything and the caption below, and size the figure."""
        left, width = self.left, max(self.right - self.left, 260)
        if title:
            large = Ruler(1.25 * SIZE, "bold")
            text = large.wrapped(title, width)
            self.text(left, self.top - 1.5 * GAP, text, down="bottom", ruler=large, gid="title")
        if caption:
            small = Ruler(0.9 * SIZE)
            text = small.wrapped(" ".join(caption), width, most_lines=12)
            y = self.bottom + 1.5 * GAP
            self.text(left, y, text, down="top", ruler=small, color=FAINT_INK, gid="caption")
        corners = [self.left - _MARGIN, self.bottom + _MARGIN, self.right + _MARGIN]
        self._page.set_points(np.reshape([*corners, self.top - _MARGIN], (2, 2)))
        self.figure.set_size_inches(self._page.width / 72, -self._page.height / 72)
        for axes, box in self._axes:
            axes.set_position(box.transformed(BboxTransformFrom(self._page)))
        return self.figure


def round_numbers(low: float, high: float, most: int = 6) -> list[float]:
    """Choose the ticks of a range."""
    places = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    error = (high - low) * 1e-9
    places[np.abs(places) < error] = 0
    return places[(low - error <= places) & (places <= high + error)].tolist()
