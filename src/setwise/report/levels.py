"""The order, names and colours of a column's levels. Pages use them without matplotlib."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.messages import format_list

# Okabe and Ito's colours, then some of Paul Tol's. None is grey, which means missing.
PALETTE = (
    "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#F0E442", "#56B4E9", "#D55E00",
    "#332288", "#999933", "#882255", "#99DDCC", "#117733", "#FFCCCC", "#663300",
)  # fmt: skip
MISSING = "missing"
# Batches and doses are often numbers.
_MOST_NUMBERED_GROUPS = 6
MISSING_COLOR = "#999999"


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
    if chosen:
        from matplotlib.colors import is_color_like

        if odd := [color for color in chosen.values() if not is_color_like(color)]:
            raise ValueError(f"colors holds values that are not colours: {format_list(odd)}")
    return [
        chosen.get(level, PALETTE[(first + place) % len(PALETTE)])
        for place, level in enumerate(levels)
    ]
