"""What a user says about a table, in place of the readers' guesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from setwise.messages import format_list
from setwise.validation import choice

Column = str | int


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where a text table or a workbook has what. Whatever is left out is found from the content.

    A column is given by its heading, or by its number from 1. Where headings are numbers
    themselves, only an `int` counts columns.

    Attributes:
        id_column: The expression table's column of ids: the genes' or, if they are in columns,
            the samples'.
        value_columns: Its columns of values. In a heading, `*` stands for any text.
        genes_in: "rows" or "columns". It also applies to a DataFrame.
        sample_id_column: The sample table's column of ids. It also applies to a DataFrame.

    Example:
        >>> layout = setwise.Layout(value_columns="SRR103950*")
        >>> setwise.read_expression(demo / "airway-counts.tsv.gz", layout=layout).index.tolist()
        ['SRR1039508', 'SRR1039509']
    """

    id_column: Column | None = None
    value_columns: Column | Sequence[Column] | None = None
    genes_in: Literal["rows", "columns"] | None = None
    sample_id_column: Column | None = None

    def __post_init__(self) -> None:
        if self.genes_in is not None:
            choice("genes_in", self.genes_in, ("rows", "columns"))

    def id_place(self, name: str, header: Sequence[str]) -> int | None:
        """:meta private:"""
        return None if self.id_column is None else place_of(name, header, self.id_column)

    def value_places(self, name: str, header: Sequence[str]) -> list[int]:
        """In the table's order; none if they are left to the reader.

        :meta private:
        """
        given = () if self.value_columns is None else self.value_columns
        listed = [given] if isinstance(given, str | int) else given
        return sorted({place for column in listed for place in _places(name, header, column)})

    def refuse_for(self, name: str, turns: bool = False) -> None:
        """For values that are no table of text. `turns` if they can lie either way round.

        :meta private:
        """
        unfit = self.id_column, self.value_columns, None if turns else self.genes_in
        if unfit != (None, None, None):
            flags = "--id-column" + (" and" if turns else ", --genes-in and") + " --value-columns"
            raise ValueError(f"{flags} apply to text tables and workbooks, and {name} is neither")


def as_layout(given: Layout | None) -> Layout:
    if not isinstance(given, Layout | None):
        raise TypeError(f"layout must be a setwise.Layout, not {type(given).__name__}")
    return given or Layout()


def place_of(name: str, header: Sequence[str], column: Column) -> int:
    first, *others = _places(name, header, column)
    if others:
        raise ValueError(f"{name} has several columns {column!r}; give the number of one")
    return first


def _places(name: str, header: Sequence[str], column: Column) -> list[int]:
    found: list[int] = []
    if isinstance(column, str):
        pattern = column.replace("[", "[[]")
        found = [i for i, heading in enumerate(header) if fnmatchcase(heading, pattern)]
        if column.isdecimal() and not any(map(str.isdecimal, header)):
            column = int(column)
    if not isinstance(column, str) and 1 <= column <= len(header):
        return [column - 1]
    if not found:
        raise ValueError(f"{name} has no column {column!r}; it has {format_list(header, 12)}")
    return found
