"""What is drawn over a heatmap's cells. `cells` is shaped and ordered like its values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from setwise.report.figures.legends import swatch
from setwise.report.figures.sheet import Sheet

Key = tuple[str, dict[str, Any]]
_NARROW = 2.5
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


@dataclass(frozen=True)
class Mark:
    """A marker on some cells, or on narrow ones a black tick that is `tick` of their height."""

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
