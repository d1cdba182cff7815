"""A table that gives each gene several kinds of id."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pandas as pd

from setwise.data.spelling import (
    best_id_column,
    is_missing,
    loose_ids,
    n_known,
    plain_name,
    unversioned,
    without_zero_decimal,
)
from setwise.io.tables.columns import is_row_numbers, property_columns
from setwise.io.tables.numbers import without_thousands
from setwise.io.tables.table import read_table
from setwise.io.text import PathLike
from setwise.messages import counted, format_list, note


@dataclass(frozen=True, eq=False)
class IdTable:
    """Columns of ids, "" where a gene has none. Each starts with its heading, if it has one."""

    name: str
    columns: list[list[str]]
    length_cells: list[str] | None

    def lengths(self, gene_ids: Collection[str]) -> pd.Series | None:
        """Give the table's column of gene lengths, if it has one, by the ids most like these."""
        if self.length_cells is None:
            return None
        ids = self.columns[best_id_column(dict(enumerate(self.columns)), loose_ids(gene_ids))[0]]
        return pd.to_numeric(pd.Series(self.length_cells, ids), errors="coerce").dropna()

    def ids(self) -> Iterator[str]:
        return filter(None, chain(*(column[1:] for column in self.columns)))

    def translate(
        self, gene_ids: Sequence[str], set_ids: Collection[str], spell: Callable[[str], str]
    ) -> list[str]:
        """Give each gene the sets' kind of id. A gene without exactly one keeps its own id.

        Ids are compared as `spell` spells them.
        """
        target = self._column_holding(self.columns, set_ids, "sets")
        others = [column for column in self.columns if column is not target]
        own = loose_ids(gene_ids)
        if n_known(target, own) and not any(n_known(column, own) for column in others):
            note(f"{self.name} is not needed: the genes have the sets' kind of id already")
            return list(gene_ids)
        source = self._column_holding(others, gene_ids, "expression table")
        choices = defaultdict(set)
        for old, new in zip(source, target, strict=True):
            if old and new:
                choices[spell(old)].add(new)
        found = [choices.get(spell(gene), ()) for gene in gene_ids]
        n_mapped = sum(len(ids) == 1 for ids in found)
        if not n_mapped:
            raise ValueError(
                f"{self.name} gives no gene exactly one id; if the ids differ in letter case, "
                "use --ignore-case"
            )
        note(
            f"{self.name} maps {n_mapped:,} of {counted(len(found), 'gene')} from {source[0]!r} to "
            f"{target[0]!r}{'; the others stay in the ranking' if n_mapped < len(found) else ''}"
        )
        if unclear := [gene for gene, ids in zip(gene_ids, found, strict=True) if len(ids) > 1]:
            note(f"genes with several ids in {self.name} are not mapped: {format_list(unclear)}")
        # A probe's number may equal the Entrez id of another gene.
        return [
            min(ids) if len(ids) == 1 else "" if gene.isdigit() else gene
            for gene, ids in zip(gene_ids, found, strict=True)
        ]

    def _column_holding(
        self, columns: list[list[str]], ids: Collection[str], whose: str
    ) -> list[str]:
        known, exact = loose_ids(ids) - {""}, set(map(unversioned, ids)) - {""}
        # Columns of human and of mouse symbols differ in little but their case.
        matches = [
            n_known(column, known) + len(exact.intersection(map(unversioned, column)))
            for column in columns
        ]
        if not any(matches):
            held = format_list(
                (next(filter(None, reversed(column)), "") for column in self.columns), 6
            )
            raise ValueError(
                f"no column of {self.name} holds the ids of the {whose}, such as "
                f"{format_list(ids, 3)}; its columns hold ids like {held}"
            )
        return columns[matches.index(max(matches))]


def read_id_table(path: PathLike) -> IdTable:
    table = read_table(path)
    # As a row, a header maps nothing; and so a file without one loses no gene.
    table = table.with_header_as_row()
    return _of_columns(table.name, [table.column(i) for i in range(len(table.header))])


def _of_columns(name: str, every: list[list[str]]) -> IdTable:
    skipped = property_columns([column[0] for column in every])
    lengths = [column for column in every if plain_name(column[0]) == "length"]
    columns = [column for i, column in enumerate(every) if i not in skipped]
    if len(columns) > 2:
        columns = [column for column in columns if column[0] or not is_row_numbers(column[1:])]
    if len(columns) < 2:
        raise ValueError(f"{name} needs two columns of ids: the table's and the sets'")
    return IdTable(
        name,
        [list(map(as_id, column)) for column in columns],
        [cell.replace(",", ".") for cell in without_thousands(lengths[0])] if lengths else None,
    )


def as_id_table(given: Any) -> IdTable:
    """Take the path of a table, or a DataFrame, whose index counts as a column."""
    if isinstance(given, pd.Series):
        given = given.to_frame()
    if not isinstance(given, pd.DataFrame):
        return read_id_table(given)
    is_numbered = given.index.name is None and pd.api.types.is_integer_dtype(given.index)
    frame = given.reset_index(drop=is_numbered, allow_duplicates=True)
    columns = [
        [str(name), *("" if pd.isna(cell) else str(cell) for cell in cells.tolist())]
        for name, cells in frame.items()
    ]
    return _of_columns("the table of genes", columns)


def as_id(cell: str) -> str:
    return "" if is_missing(cell) else without_zero_decimal(cell)
