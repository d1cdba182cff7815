"""The reader of delimited text: it finds the table in a file, and knows nothing of genes."""

import re
from bisect import bisect_left
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from setwise.io.tables.cells import is_id_label, is_number, tidied
from setwise.io.tables.lines import (
    COMMENT,
    Line,
    Lines,
    filled_cells,
    filled_lines,
    find_delimiter,
    sampled_lines,
    with_tabs,
)
from setwise.io.tables.numbers import Locate, parse_columns
from setwise.io.tables.packed import LINE_END, PackedLines, Places
from setwise.io.text import PathLike, name_of
from setwise.messages import counted, note

_SENTENCE = re.compile(r"\S \S+ \S|: ")


@dataclass(frozen=True, eq=False)
class Table:
    """A header and rows of text, all of one width.

    Attributes:
        name: What messages call the file.
        header: The columns' names, "" where there is none.
        rows: Each row's cells joined by tabs. Numbers are parsed from that without splitting.
        header_line: The header's line number, and `row_lines` those of the rows.
    """

    name: str
    header: list[str]
    rows: PackedLines
    header_line: int
    row_lines: Places

    def column(self, number: int) -> list[str]:
        cells = self.rows.cut([number], len(self.header))
        return cells.tolist() if _are_tidy(cells) else list(map(tidied, cells.tolist()))

    def numbers(self, columns: Sequence[int], locate: Locate) -> NDArray[np.float64]:
        """Parse some columns. `locate(row, place in columns)` names a cell for an error."""
        return parse_columns(self.rows, columns, len(self.header), locate)

    def sampled_column(self, number: int, most: int | None = None) -> list[str]:
        """Give a column's cells in the first rows and in some others."""
        return [cells[number].strip() for cells in self._sampled_rows[:most]]

    @cached_property
    def _sampled_rows(self) -> list[list[str]]:
        return [row.split("\t") for row in sampled_lines(self.rows)]

    def with_header_as_row(self) -> Table:
        """For a file that turns out to have no header."""
        return replace(
            self,
            header=[""] * len(self.header),
            rows=PackedLines.of(["\t".join(self.header)]) + self.rows,
            row_lines=np.r_[self.header_line, self.row_lines],
        )

    def without_rows(self, numbers: Set[int]) -> Table:
        kept = Lines(self.row_lines, self.rows).without(sorted(numbers))
        return replace(self, rows=kept.texts, row_lines=kept.numbers)


def _are_tidy(cells: PackedLines) -> bool:
    """Printable ASCII without spaces or apostrophes, as nearly all ids are."""
    n_unprintable = np.count_nonzero(cells.data.view(np.int8) <= ord(" "))
    return not cells.holds(b"'") and n_unprintable == np.count_nonzero(cells.data == LINE_END)


def read_table(path: PathLike) -> Table:
    """Read a table, passing over titles, comments, footnotes, and empty rows and columns."""
    return find_table(name_of(path), filled_lines(path))


def find_table(name: str, lines: Lines) -> Table:
    body = lines.without_comments()
    if not body:
        raise ValueError(f"{name} holds no table: it is empty")
    delimiter = find_delimiter(body.texts)
    body = body.with_tabs(name, delimiter)
    usual = median_high(len(filled_cells(row)) for row in sampled_lines(body.texts, 50))
    start = _first_full_row(name, body, usual)
    n_above = bisect_left(lines.numbers, body.numbers[start])
    if n_above and (
        real := _header_above(lines[n_above - 1], body.part(start, start + 50), delimiter)
    ):
        return table_of(name, real, body.part(start))
    return table_of(name, body[start], body.part(start + 1))


def table_of(name: str, header: Line, rows: Lines) -> Table:
    """For lines that have tabs between their cells."""
    return _without_empty_columns(_aligned(name, header, _without_footnotes(name, rows)))


def _first_full_row(name: str, body: Lines, usual: int) -> int:
    """Pass over titles, which fill few cells."""
    for place, line in enumerate(body):
        if len(filled_cells(line.text)) > max(usual / 2, 1):
            return place
    raise ValueError(
        f"{name} has only one column; separate columns by tabs, commas, semicolons or spaces"
    )


def _header_above(above: Line, below: Lines, delimiter: str) -> Line | None:
    """A header can look like a comment ("#gene") or, over a single column, like a title."""
    cells = filled_cells(below.texts[0])
    try:
        text = with_tabs(above.text, delimiter)
    except ValueError:
        return None
    names = filled_cells(text)
    is_marked = COMMENT.match(above.text)
    fits = len(names) == len(cells) if is_marked else (len(names), len(cells)) == (1, 2)
    # R's header over row names and one column of words is indented, or the first word recurs.
    is_row = (
        not is_marked
        and not is_id_label(cells[0])
        and (
            text.startswith("\t") or any(row.endswith(f"\t{cells[-1]}") for row in below.texts[1:])
        )
    )
    if fits and (is_row or is_number(cells[-1])) and not (is_marked and is_number(names[-1])):
        return Line(above.number, text.lstrip("# ") if is_marked else text)
    return None


def _without_footnotes(name: str, rows: Lines) -> Lines:
    end = len(rows)
    while (
        end and len(cells := filled_cells(rows.texts[end - 1])) == 1 and _SENTENCE.search(cells[0])
    ):
        end -= 1
        note(f"{name}: line {rows.numbers[end]} is taken as a footnote")
    return rows.part(0, end)


def _aligned(name: str, header: Line, rows: Lines) -> Table:
    """Give every row the header's width. Only empty cells may be added or cut on the way."""
    names = list(map(tidied, header.text.rstrip().split("\t")))
    tabs = rows.texts.count_tabs()
    if rows and tabs.min() >= len(names) and _is_over_row_names(names[0], rows.texts[0]):
        used = (text.rstrip().count("\t") for text in rows.texts)
        # Where no row has room for more cells, the first full one decides.
        if len(names) in (used if tabs.max() == len(names) else [max(used)]):
            names.insert(0, "")
    width = len(names)
    if (tabs == width - 1).all():
        return Table(name, names, rows.texts, header.number, rows.numbers)
    texts = list(rows.texts)
    for place in np.flatnonzero(tabs != width - 1).tolist():
        text, n_cells = texts[place], int(tabs[place]) + 1
        texts[place] = text.rsplit("\t", max(n_cells - width, 0))[0]
        if n_cells < width or text[len(texts[place]) :].strip():
            raise ValueError(
                f"{name}, line {rows.numbers[place]} has {counted(n_cells, 'cell')}, but the "
                f"header on line {header.number} has {width:,}"
                f"{'; is it cut short?' if n_cells < width else ''}"
            )
    return Table(name, names, PackedLines.of(texts), header.number, rows.numbers)


def _is_over_row_names(first_name: str, row: str) -> bool:
    """R's header has no cell over the row names. One with "gene" over numbers lacks another."""
    holds_ids = "entrez" in first_name.lower() or not is_number(row.split("\t", 2)[1].strip())
    return bool(first_name) and (holds_ids or not is_id_label(first_name))


def _without_empty_columns(table: Table) -> Table:
    empty = {i for i, name in enumerate(table.header) if not name}
    for row in table.rows:
        if not empty:
            return table
        cells = row.split("\t")
        empty = {i for i in empty if not cells[i].strip()}
    kept = [i for i in range(len(table.header)) if i not in empty]
    if not kept:
        raise ValueError(f"{table.name} holds no table: it is empty")
    rows = table.rows.cut(kept, len(table.header))
    return replace(table, header=[table.header[i] for i in kept], rows=rows)
