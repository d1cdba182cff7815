"""Which samples a page draws, and the groups that it can put them in."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.report.html.view import Grouping, Samples
from setwise.report.levels import MISSING, MISSING_COLOR, PALETTE, groups, is_continuous, level_name

Places = NDArray[np.intp]
_MOST_GROUPINGS, _MOST_LEVELS = 8, 40


def grouping_columns(table: pd.DataFrame, first: str = "") -> list[pd.Series]:
    """Give the columns that divide the samples into a few groups, led by the one named."""
    columns = (table[name] for name in sorted(table, key=lambda name: name != first))
    usable = (
        column
        for column in columns
        if 1 < column.nunique() <= min(_MOST_LEVELS, len(table) - 1) and not is_continuous(column)
    )
    return list(islice(usable, _MOST_GROUPINGS))


def evenly_drawn(n_samples: int, most: int, columns: Sequence[pd.Series]) -> Places:
    """Step evenly through the samples, group by group, so that each group keeps its share."""
    if n_samples <= most:
        return np.arange(n_samples)
    order = np.argsort(groups(columns[0])[0], kind="stable") if columns else np.arange(n_samples)
    return np.sort(order[np.linspace(0, n_samples - 1, most).round().astype(int)])


def subset_notice(n_shown: int, n_samples: int) -> list[str]:
    notice = (
        f"The figures show {n_shown:,} of the {n_samples:,} samples, drawn evenly. "
        "The findings and the table's numbers use them all."
    )
    return [notice] if n_shown < n_samples else []


def shown_samples(
    ids: pd.Index,
    columns: Sequence[pd.Series],
    places: Places,
    palette: Sequence[str] = PALETTE,
    missing: str = MISSING,
) -> Samples:
    groupings = [_grouping(column.iloc[places], palette, missing) for column in columns]
    return Samples(list(map(str, ids[places])), groupings)


def _grouping(column: pd.Series, palette: Sequence[str], missing: str) -> Grouping:
    codes, levels = groups(column)
    names = list(map(level_name, levels))
    colors = [palette[place % len(palette)] for place in range(len(levels))]
    if column.isna().any():
        names, colors = [*names, missing], [*colors, MISSING_COLOR]
    return Grouping(str(column.name), names, colors, codes.tolist())
