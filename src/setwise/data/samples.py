"""Joining a table of samples to values, by id and never by position."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.layout import Column, place_of
from setwise.data.spelling import r_name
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
    places = {id_: place for place, id_ in enumerate(own)}
    if absent := [id_ for id_ in asked if id_ not in places]:
        spare = [id_ for id_ in own if id_ not in needed]
        raise ValueError(
            f"{name} is joined by {noun} id, but lacks {format_list(absent)}"
            + (f"; it has these unmatched: {format_list(spare)}" if spare else "")
        )
    return np.array([places[id_] for id_ in asked], dtype=np.intp)


def matching_column(
    name: str, header: Sequence[str], columns: Mapping[int, Sequence[str]], known: Set[str]
) -> int:
    """Give the column that holds most of the samples' ids, the first of equals.

    Equals that give a row to different samples are refused, since either may be meant.
    """
    n_exact = {place: len(known & set(cells)) for place, cells in columns.items()}
    if max(n_exact.values()) < len(known):
        columns = {place: _respelled(cells, known) for place, cells in columns.items()}
    matches = {place: (len(known & set(cells)), n_exact[place]) for place, cells in columns.items()}
    best, *equals = (place for place in columns if matches[place] == max(matches.values()))
    for other in equals if header[best] != "sample_id" else ():
        pairs = zip(columns[best], columns[other], strict=True)
        if any(one != two and (one in known or two in known) for one, two in pairs):
            first, second = (header[place] or place + 1 for place in (best, other))
            raise ValueError(
                f"{name}: the columns {first!r} and {second!r} both match "
                f"{counted(matches[best][0], 'sample')}, and disagree; choose one with "
                "--sample-id-column, or head it 'sample_id'"
            )
    return best


def with_id_column(table: pd.DataFrame, known: Set[str], given: Column | None) -> pd.DataFrame:
    """Set `sample_id` from the column given, or else the column or index that matches best."""
    name, header = "the sample table", [*map(str, table.columns), str(table.index.name or "index")]

    def cells(place: int) -> list[str]:
        column = table.iloc[:, place] if place < table.shape[1] else table.index
        return list(map(str, column.tolist()))

    if given is not None:
        place = place_of(name, header, given)
    elif "sample_id" in header:
        place = header.index("sample_id")
    else:
        columns = {i: cells(i) for i in range(table.shape[1])}
        # pandas' row numbers are ids only as a last resort.
        if has_ids(table) or all(len(known & set(ids)) < len(known) for ids in columns.values()):
            columns = {table.shape[1]: cells(table.shape[1]), **columns}
        place = matching_column(name, header, columns, known)
        if place == table.shape[1] and not has_ids(table):
            return table
    return table.assign(sample_id=spelled_as_known(name, cells(place), known))


def spelled_as_known(name: str, cells: Sequence[str], known: Set[str]) -> list[str]:
    """Spell ids as the samples do, where R has rewritten either side and the match is unique."""
    ids = _respelled(cells, known)
    if changed := [(old, new) for old, new in zip(cells, ids, strict=True) if old != new]:
        note(
            f"{name}: matched {counted(len(changed), 'sample')} by R's rewriting of names, such "
            f"as {changed[0][0]!r} to {changed[0][1]!r}"
        )
    return ids


def _respelled(cells: Sequence[str], known: Set[str]) -> list[str]:
    listed = set(cells) - {""}
    if known <= listed or listed <= known:
        return list(cells)
    ours, theirs = _by_r_name(known), _by_r_name(listed)
    new = {
        theirs[key]: ours[key]
        for key in ours.keys() & theirs.keys()
        if key in known or key in listed
    }
    return [new.get(cell, cell) for cell in cells]


def _by_r_name(ids: Iterable[str]) -> dict[str, str]:
    """Ids that R would spell alike are left out."""
    keys = {id_: r_name(id_) for id_ in ids}
    n_alike = Counter(keys.values())
    return {key: id_ for id_, key in keys.items() if n_alike[key] == 1}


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
    # To group cells by "sample_id" means their AnnData's own column, not the barcodes.
    if name == "sample_id" and "obs_sample_id" in samples.columns:
        return samples["obs_sample_id"].rename(name)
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
    # R writes TRUE where Python has True.
    if (truth := str(level).upper()) in ("TRUE", "FALSE"):
        for known in levels:
            if str(known).upper() == truth:
                return known
    raise ValueError(
        f"{column.name!r} has no level {str(level)!r}; it has {format_list(levels, 12)}"
    )


def chosen_rows(table: pd.DataFrame, where: Mapping[str, Any], noun: str) -> NDArray[np.bool_]:
    """Mark the rows that have, in each column named, its level or one of its list of levels."""
    is_chosen, conditions = np.ones(len(table), bool), []
    for name, levels in where.items():
        listed = list(levels) if pd.api.types.is_list_like(levels) else [levels]
        is_by_id = name == "sample_id" and name in table and table[name].isin(listed).any()
        column = table[name] if is_by_id else sample_column(table, name)
        is_chosen &= column.isin([find_level(column, level) for level in listed]).to_numpy()
        conditions.append(f"{name} = {' or '.join(map(str, listed))}")
    if not is_chosen.any():
        raise ValueError(f"no {noun} has {' and '.join(conditions)}")
    note(f"using {counted(is_chosen.sum(), noun)} with {' and '.join(conditions)}")
    return is_chosen
