"""Columns of a sample table as groups, colours and legends."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from numpy.typing import NDArray

from setwise.messages import counted, format_list
from setwise.report.figures.legends import ColorBar, Legend, swatch
from setwise.report.levels import (
    MISSING,
    MISSING_COLOR,
    PALETTE,
    groups,
    is_continuous,
    level_colors,
    level_name,
)

_OTHERS_COLOR = "#222222"
_RAMPS = ("viridis", "magma", "YlGn", "BuPu")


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
