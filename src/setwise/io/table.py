"""The reader of delimited text: it finds the table in a file, and knows nothing of genes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from statistics import median_high
from typing import NamedTuple

from setwise.data.messages import counted
from setwise.data.notes import note
from setwise.io.cells import is_id_label, is_number, tidied
from setwise.io.delimiters import find_delimiter, spread, with_tabs
from setwise.io.text import PathLike, name_of, read_lines

# A line of only delimiters or dashes is empty.
_CONTENT = re.compile(r'[^\s,;|"-]')
# A row can start with a spreadsheet's error code where its id should be.
_COMMENT = re.compile(r' *"?#(?!N/A|NAME\?|REF!|VALUE!)|sep=.$')
_SENTENCE = re.compile(r"\S+ \S+ \S|: ")


class Line(NamedTuple):
    number: int
    text: str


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
    rows: list[str]
    header_line: int
    row_lines: list[int]

    def column(self, number: int) -> list[str]:
        return [tidied(row.split("\t", number + 1)[number]) for row in self.rows]

    def columns_as_rows(self, numbers: Sequence[int]) -> list[str]:
        """Give the rows with only some columns, which are in increasing order."""
        first, after = numbers[0], len(self.header) - 1 - numbers[-1]
        if numbers[-1] - first + 1 == len(numbers):
            return [row.split("\t", first)[-1].rsplit("\t", after)[0] for row in self.rows]
        pick = itemgetter(*numbers)
        return ["\t".join(pick(row.split("\t"))) for row in self.rows]

    @cached_property
    def sampled_columns(self) -> list[tuple[str, ...]]:
        """Each column's cells in some of the rows."""
        return list(
            zip(*(map(str.strip, row.split("\t")) for row in spread(self.rows)), strict=True)
        )

    def with_header_as_row(self) -> "Table":
        """For a file that turns out to have no header."""
        return replace(
            self,
            header=[""] * len(self.header),
            rows=["\t".join(self.header), *self.rows],
            row_lines=[self.header_line, *self.row_lines],
        )

    def keeping_rows(self, numbers: Sequence[int]) -> "Table":
        rows, lines = [self.rows[i] for i in numbers], [self.row_lines[i] for i in numbers]
        return replace(self, rows=rows, row_lines=lines)


def read_table(path: PathLike) -> Table:
    """Read a table, passing over titles, comments, footnotes, and empty rows and columns."""
    return find_table(name_of(path), filled_lines(path))


def filled_lines(path: PathLike) -> list[Line]:
    numbered = enumerate(read_lines(path), 1)
    return [Line(number, text) for number, text in numbered if _CONTENT.search(text)]


def find_table(name: str, lines: Sequence[Line]) -> Table:
    body = [line for line in lines if not is_comment(line.text)]
    if not body:
        raise ValueError(f"{name} holds no table: it is empty")
    delimiter = find_delimiter([line.text for line in body])
    body = [split_line(name, line, delimiter) for line in body]
    usual = median_high(len(filled_cells(row)) for row in spread([line.text for line in body], 50))
    start = _first_full_row(name, body, usual)
    header, rows = body[start], body[start + 1 :]
    above = [line for line in lines if line.number < header.number]
    if above and (real := _header_above(above[-1], header, delimiter)):
        header, rows = real, [header, *rows]
    return table_of(name, header, rows)


def table_of(name: str, header: Line, rows: list[Line]) -> Table:
    """For lines that have tabs between their cells."""
    return _without_empty_columns(_aligned(name, header, _without_footnotes(name, rows)))


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def filled_cells(row: str) -> list[str]:
    return list(filter(None, map(str.strip, row.split("\t"))))


def split_line(name: str, line: Line, delimiter: str) -> Line:
    try:
        return Line(line.number, with_tabs(line.text, delimiter))
    except ValueError as error:
        raise ValueError(f"{name}, line {line.number} {error}") from None


def _first_full_row(name: str, body: Sequence[Line], usual: int) -> int:
    """Pass over titles, which fill few cells."""
    for place, line in enumerate(body):
        if len(filled_cells(line.text)) > max(usual / 2, 1):
            return place
    raise ValueError(
        f"{name} has only one column; separate columns by tabs, commas, semicolons or spaces"
    )


def _header_above(above: Line, first: Line, delimiter: str) -> Line | None:
    """A header can look like a comment ("#gene") or, over a single column, like a title."""
    cells = filled_cells(first.text)
    try:
        text = with_tabs(above.text, delimiter)
    except ValueError:
        return None
    names = filled_cells(text)
    is_marked = is_comment(above.text)
    fits = len(names) == len(cells) if is_marked else (len(names), len(cells)) == (1, 2)
    if fits and is_number(cells[-1]) and not (is_marked and is_number(names[-1])):
        return Line(above.number, text.lstrip("# ") if is_marked else text)
    return None


def _without_footnotes(name: str, rows: list[Line]) -> list[Line]:
    while rows and len(cells := filled_cells(rows[-1].text)) == 1 and _SENTENCE.search(cells[0]):
        note(f"{name}: line {rows.pop().number} is taken as a footnote")
    return rows


def _aligned(name: str, header: Line, rows: Sequence[Line]) -> Table:
    """Give every row the header's width. Only empty cells may be added or cut on the way."""
    names = list(map(tidied, header.text.rstrip().split("\t")))
    used = max((row.text.rstrip().count("\t") + 1 for row in rows), default=0)
    narrowest = min((row.text.count("\t") + 1 for row in rows), default=0)
    if used == len(names) + 1 <= narrowest and _is_over_row_names(names[0], rows[0].text):
        names.insert(0, "")
    width = len(names)
    texts = []
    for number, text in rows:
        n_cells = text.count("\t") + 1
        fitted = text.rsplit("\t", n_cells - width)[0] if n_cells > width else text
        if n_cells < width or text[len(fitted) :].strip():
            raise ValueError(
                f"{name}, line {number} has {counted(n_cells, 'cell')}, but the header on line "
                f"{header.number} has {width:,}{'; is it cut short?' if n_cells < width else ''}"
            )
        texts.append(fitted)
    return Table(name, names, texts, header.number, [row.number for row in rows])


def _is_over_row_names(first_name: str, row: str) -> bool:
    """R's header has no cell over the row names. One with "gene" over numbers lacks another."""
    holds_ids = "entrez" in first_name.lower() or not is_number(row.split("\t", 2)[1].strip())
    return bool(first_name) and (holds_ids or not is_id_label(first_name))


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i, name in enumerate(table.header) if name or any(table.column(i))]
    if len(kept) == len(table.header):
        return table
    return replace(table, header=[table.header[i] for i in kept], rows=table.columns_as_rows(kept))
