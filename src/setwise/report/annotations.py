"""Columns of a sample table as groups, colours and legends."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize, is_color_like, to_rgba, to_rgba_array
from numpy.typing import NDArray

from setwise.data.messages import counted, some
from setwise.report.legends import MISSING_COLOR, ColorBar, Legend, swatch

# Okabe and Ito's colours, then some of Paul Tol's. None is grey, which means missing.
PALETTE = (
    "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#F0E442", "#56B4E9", "#D55E00",
    "#332288", "#999933", "#882255", "#99DDCC", "#117733", "#FFCCCC", "#663300",
)  # fmt: skip
MISSING = "missing"
_OTHERS_COLOR = "#222222"
_RAMPS = ("viridis", "magma", "YlGn", "BuPu")
# Batches and doses are often numbers.
_MOST_NUMBERED_GROUPS = 6


def is_continuous(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and column.nunique() > _MOST_NUMBERED_GROUPS


def _reading_order(level: Any) -> list[Any]:
    parts = re.split(r"(\d+)", str(level).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def groups(column: pd.Series) -> tuple[NDArray[np.intp], list[Any]]:
    """Give each sample's group number, and the levels. Missing values come after the last level.

    A categorical keeps its order, numbers ascend, and text is sorted with "d2" before "d10".
    """
    is_text = column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype)
    codes, levels = pd.factorize(column, sort=not is_text)
    order = list(range(len(levels)))
    if is_text:
        order.sort(key=lambda code: _reading_order(levels[code]))
    return np.append(np.argsort(order), len(order))[codes].astype(np.intp), list(levels[order])


def level_name(level: Any) -> str:
    """A column of whole numbers turns to floats when one is missing."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def level_colors(levels: list[Any], chosen: Any, first: int = 0) -> list[Any]:
    """Take the user's colour for a level, or else the palette's next."""
    if not isinstance(chosen, Mapping):
        raise TypeError(f"colors must map each level to a colour, not be {chosen!r}")
    if odd := [color for color in chosen.values() if not is_color_like(color)]:
        raise ValueError(f"colors holds values that are not colours: {some(odd)}")
    return [
        chosen.get(level, PALETTE[(first + place) % len(PALETTE)])
        for place, level in enumerate(levels)
    ]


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
        raise ValueError(f"colors names {some(unknown)}, but the annotations are [{some(table)}]")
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
