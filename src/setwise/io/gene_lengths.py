"""Gene lengths, from a GTF file or a table."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.spelling import best_id_column, loose_ids, plain_name, without_version
from setwise.io.columns import (
    counting_columns,
    is_length_label,
    label_columns,
    property_columns,
    text_columns,
)
from setwise.io.gtf import read_gtf_lengths
from setwise.io.id_table import as_id
from setwise.io.numbers import parse_numbers
from setwise.io.table import Table, read_table
from setwise.io.table_cells import is_number
from setwise.io.text import PathLike, format_suffix, name_of
from setwise.messages import format_list, note

_ANNOTATION_SUFFIXES = (".gtf", ".gff", ".gff2", ".gff3")
_PLAIN_LENGTH = re.compile(r"(gene)?length")


def read_gene_lengths(
    path: PathLike,
    *,
    ids: str | None = None,
    known_ids: Iterable[str | None] | None = None,
    column: str | None = None,
) -> pd.Series:
    """Read a length for each gene. Of genes that share an id, the longest counts.

    Args:
        path: A GTF file, where a gene's length is that of the union of its exons; or a table with
            columns of ids and lengths, such as featureCounts writes. Either may be compressed.
        ids: The ids to index by: a table's column or, for a GTF file, "gene_id", "gene_name" or
            "entrez". By default the kind that holds most of `known_ids`, or else the first.
        known_ids: The ids of your genes. Ids that differ only in their version are spelled as here.
        column: The table's column of lengths, if its heading does not say so.
    """
    name = name_of(path)
    if isinstance(known_ids, str):
        raise TypeError(f"known_ids must be a list of gene ids, not {known_ids!r}")
    known = [] if known_ids is None else [str(id_) for id_ in known_ids if not pd.isna(id_)]
    if format_suffix(path) not in _ANNOTATION_SUFFIXES:
        kinds, lengths = _table_lengths(read_table(path), column, ids)
    elif column is None:
        kinds, lengths = read_gtf_lengths(path)
    else:
        raise TypeError(f"column names a column of a table, but {name} is a GTF file")
    if ids is not None:
        if ids not in kinds:
            raise ValueError(f"{name} has no ids called {ids!r}; it has {format_list(kinds, 12)}")
        kinds = {ids: kinds[ids]}
    labels = next(iter(kinds.values()))
    if known:
        labels = _spelled_as(known, _best_kind(name, kinds, known))
    series = pd.Series(lengths, pd.Index(labels, name="gene_id"), name="length")
    series = series[series.index != ""].dropna()
    if series.empty:
        raise ValueError(f"{name} has no gene with both a length and an id of that kind")
    return series.groupby(level=0, sort=False).max()


def _best_kind(name: str, kinds: dict[str, list[str]], known: list[str]) -> list[str]:
    wanted = loose_ids(known) - {""}
    best, n_matched = best_id_column(kinds, wanted)
    if not n_matched:
        examples = filter(None, (next(filter(None, labels), "") for labels in kinds.values()))
        raise ValueError(
            f"{name} has none of the genes, such as {format_list(known[:3])}; its ids are like "
            f"{format_list(examples) or 'none'}"
        )
    note(f"{name} lists {n_matched:,} of {len(wanted):,} genes, by {best!r}")
    return kinds[best]


def _spelled_as(known: list[str], labels: list[str]) -> list[str]:
    exact, by_stem = set(known), {without_version(id_): id_ for id_ in known}
    return [id_ if id_ in exact else by_stem.get(without_version(id_), id_) for id_ in labels]


def _table_lengths(
    table: Table, column: str | None, ids: str | None
) -> tuple[dict[str, list[str]], NDArray[np.float64]]:
    if len(table.header) == 2 and column is None and is_number(table.header[1]):
        table, place = table.with_header_as_row(), 1
    else:
        place = _length_column(table, column)
    if not table.rows:
        raise ValueError(f"{table.name} has a header but no genes")

    def locate(row: int, _: int) -> str:
        return f"{table.name}, line {table.row_lines[row]}"

    lengths = parse_numbers(table.column(place), locate)[:, 0]
    if len(odd := np.flatnonzero((lengths < 0) | np.isinf(lengths))):
        raise ValueError(f"{locate(odd[0], 0)}: {lengths[odd[0]]:g} is not a length")
    others = set(range(len(table.header))) - {place} - property_columns(table.header)
    others = (others - counting_columns(table)) or others
    if not others:
        raise ValueError(
            f"{table.name} has no column of gene ids; it has {format_list(table.header)}"
        )
    # Counts would match Entrez ids by chance.
    named = label_columns(table.header) | {i for i in others if table.header[i] == ids}
    places = sorted(others & (named | text_columns(table) | {min(others)}))
    kinds = {table.header[i] or f"column {i + 1}": table.column(i) for i in places}
    return {kind: list(map(as_id, cells)) for kind, cells in kinds.items()}, lengths


def _length_column(table: Table, column: str | None) -> int:
    header = table.header
    if column is not None:
        if column not in header:
            raise ValueError(
                f"{table.name} has no column {column!r}; it has {format_list(header, 12)}"
            )
        return header.index(column)
    found = [i for i, name in enumerate(header) if _PLAIN_LENGTH.fullmatch(plain_name(name))]
    found = found or [i for i, name in enumerate(header) if is_length_label(name)]
    if len(found) > 1:
        raise ValueError(
            f"{table.name} has several columns of lengths: "
            f"{format_list(header[i] for i in found)}; keep one, or name it with column="
        )
    if not found:
        raise ValueError(
            f"{table.name} has no column 'length'; it has {format_list(header)}. Rename one, or "
            "name it with column=; a GTF file's name must end in .gtf"
        )
    return found[0]
