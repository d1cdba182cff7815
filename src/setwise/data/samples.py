"""Joining a table of samples to values, by id and never by position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.messages import counted, format_list, note
from setwise.validation import repeated_ids


def places_by_id(name: str, theirs: Any, wanted: Sequence[Any], noun: str) -> NDArray[np.intp]:
    """Find each wanted id among the ids of the thing called `name`. Ids are compared as text."""
    own, asked = list(map(str, theirs)), list(map(str, wanted))
    if own == asked:
        return np.arange(len(own))
    needed = set(asked)
    if repeated := repeated_ids([id_ for id_ in own if id_ in needed]):
        raise ValueError(f"{name} lists a {noun} more than once: {format_list(repeated)}")
    place_of = {id_: place for place, id_ in enumerate(own)}
    if absent := [id_ for id_ in asked if id_ not in place_of]:
        spare = [id_ for id_ in own if id_ not in needed]
        raise ValueError(
            f"{name} is joined by {noun} id, but lacks {format_list(absent)}"
            + (f"; it has these unmatched: {format_list(spare)}" if spare else "")
        )
    return np.array([place_of[id_] for id_ in asked], dtype=np.intp)


def joined_table(table: Any, ids: Sequence[Any], key: str, noun: str) -> pd.DataFrame:
    """Give a row for each id, led by the column `key`. The table has that column, or an index."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"the {noun} table must be a DataFrame, not {type(table).__name__}")
    if repeated := repeated_ids(table.columns):
        raise ValueError(f"the {noun} table has two columns of one name: {format_list(repeated)}")
    if not has_ids(table, key):
        raise ValueError(
            f"the {noun} table needs a column {key!r} to be joined by; it has "
            f"{format_list(table.columns)}"
        )
    theirs = table.get(key, table.index)
    rows = table.iloc[places_by_id(f"the {noun} table", theirs, ids, noun)]
    rows = rows.drop(columns=key, errors="ignore").reset_index(drop=True)
    rows.insert(0, key, list(map(str, ids)))
    return rows


def joined_samples(table: Any, sample_ids: Sequence[Any]) -> pd.DataFrame:
    return joined_table(table, sample_ids, "sample_id", "sample")


def with_annotations(own: pd.DataFrame, joined: pd.DataFrame) -> pd.DataFrame:
    """Put two tables of the same samples side by side. Of two columns of one name, the second's."""
    return pd.concat([joined, own.drop(columns=joined.columns, errors="ignore")], axis=1)


def has_ids(table: pd.DataFrame | pd.Series, key: str = "sample_id") -> bool:
    """pandas' default row numbers are no ids."""
    is_numbered = table.index.name is None and table.index.equals(pd.RangeIndex(len(table)))
    return (isinstance(table, pd.DataFrame) and key in table) or not is_numbered


def sample_column(samples: pd.DataFrame, name: Any, table: str = "the sample table") -> pd.Series:
    if name not in samples.columns:
        raise KeyError(f"{table} has no column {name!r}; it has {format_list(samples.columns, 12)}")
    return samples[name]


def levels_of(column: pd.Series) -> list[Any]:
    """The values that occur, in an order that does not depend on the rows'."""
    return pd.factorize(column, sort=True)[1].tolist()


def find_level(column: pd.Series, level: Any) -> Any:
    """Give a level as the column holds it, which may be a number where text was typed."""
    levels = levels_of(column)
    for known in levels:
        if known == level or str(level) in (str(known), str(known).removesuffix(".0")):
            return known
    raise ValueError(
        f"{column.name!r} has no level {str(level)!r}; it has {format_list(levels, 12)}"
    )


def chosen_rows(table: pd.DataFrame, where: Mapping[str, Any], noun: str) -> NDArray[np.bool_]:
    """Mark the rows that have, in each column named, its level or one of its list of levels."""
    is_chosen, conditions = np.ones(len(table), bool), []
    for name, levels in where.items():
        column = sample_column(table, name)
        listed = list(levels) if pd.api.types.is_list_like(levels) else [levels]
        is_chosen &= column.isin([find_level(column, level) for level in listed]).to_numpy()
        conditions.append(f"{name} = {' or '.join(map(str, listed))}")
    if not is_chosen.any():
        raise ValueError(f"no {noun} has {' and '.join(conditions)}")
    note(f"using {counted(is_chosen.sum(), noun)} with {' and '.join(conditions)}")
    return is_chosen
