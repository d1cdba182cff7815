"""A file's numbered lines, their delimiter, and their cells unquoted between tabs."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from setwise.io.tables.packed import LINE_END, PackedLines, Places
from setwise.io.text import PathLike, read_lines
from setwise.messages import note

# A line of only delimiters, dashes or backticks is empty.
_EMPTY = re.compile(r'[\s,;|"`-]*+$')
# A row can start with a spreadsheet's error code where its id should be.
COMMENT = re.compile(r' *"?#(?!N/A|NAME\?|REF!|VALUE!)|sep=.$')
_COMMENT_STARTS = " ", "#", '"#', "sep="
_MOST_BREAKS_IN_A_CELL = 10
_QUOTE, _SPACE = b'" '

# In order of preference: a table with semicolons often has commas in its numbers.
_DELIMITERS = ";,| "
_CHARACTERS_TO_SAMPLE = 1_000_000


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True, eq=False)
class Lines:
    """No object for each line, which would take longer than parsing a narrow table."""

    numbers: Places
    texts: PackedLines

    @classmethod
    def of(cls, lines: Iterable[Line]) -> Lines:
        listed = list(lines)
        numbers = np.array([line.number for line in listed], np.intp)
        return cls(numbers, PackedLines.of([line.text for line in listed]))

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Line]:
        return map(Line, map(int, self.numbers), self.texts, strict=True)

    def __getitem__(self, place: int) -> Line:
        return Line(int(self.numbers[place]), self.texts[place])

    def __add__(self, other: Lines) -> Lines:
        return Lines(np.r_[self.numbers, other.numbers], self.texts + other.texts)

    def part(self, start: int, stop: int | None = None) -> Lines:
        return Lines(self.numbers[start:stop], self.texts[start:stop])

    def without(self, places: Sequence[int]) -> Lines:
        return (
            Lines(np.delete(self.numbers, places), self.texts.without(places)) if places else self
        )

    def without_comments(self) -> Lines:
        likely = self.texts.starting_like(_COMMENT_STARTS)
        return self.without(places_matching(COMMENT, self.texts, likely))

    def with_tabs(self, name: str, delimiter: str) -> Lines:
        """Unquote the cells, and put tabs between them."""
        if delimiter == "\t" and not self.texts.holds(b'"'):
            return self
        try:
            parts = (_part_with_tabs(part, delimiter) for part in self.texts.parts())
            return Lines(self.numbers, PackedLines.joined(parts))
        except ValueError:
            return Lines.of(self._unbroken(name, delimiter))

    def _unbroken(self, name: str, delimiter: str) -> Iterator[Line]:
        """Join the lines of a quoted cell. They must be few, since its quote may be a stray."""
        place, closing = 0, re.compile(rf'(?:[^"]|"")*+" *(?:{re.escape(delimiter)}|$)')
        while place < len(self):
            number, text = self[place]
            place += 1
            try:
                yield split_line(name, Line(number, text), delimiter)
            except ValueError:
                rest = self.texts[place : place + _MOST_BREAKS_IN_A_CELL]
                ends = (n for n, more in enumerate(rest, 1) if more.count('"') % 2)
                if not (n_more := next(ends, 0)) or not closing.match(rest[n_more - 1]):
                    raise
                note(f"{name}, line {number}: a cell's line breaks are read as spaces")
                yield split_line(name, Line(number, " ".join([text, *rest[:n_more]])), delimiter)
                place += n_more


def places_matching(pattern: re.Pattern[str], texts: PackedLines, among: list[int]) -> list[int]:
    # A line by itself takes as long to unpack as ten in a run.
    lines = list(texts) if 10 * len(among) > len(texts) > 0 else texts
    return [place for place in among if pattern.match(lines[place])]


def filled_lines(path: PathLike) -> Lines:
    texts = read_lines(path)
    empty = places_matching(_EMPTY, texts, texts.starting_blank())
    return Lines(np.arange(1, len(texts) + 1), texts).without(empty)


def filled_cells(row: str) -> list[str]:
    return list(filter(None, map(str.strip, row.split("\t"))))


def split_line(name: str, line: Line, delimiter: str) -> Line:
    try:
        return Line(line.number, with_tabs(line.text, delimiter))
    except ValueError as error:
        raise ValueError(f"{name}, line {line.number} {error}") from None


def sampled_lines(lines: Sequence[str], most: int = 300) -> list[str]:
    """Give the first lines and others from all over the file; fewer where lines are long."""
    if not len(lines):
        return []
    count = max(min(most, _CHARACTERS_TO_SAMPLE // (len(lines[len(lines) // 2]) + 1)), 4)
    places = range(len(lines))
    return [lines[place] for place in chain(places[:3], places[3 :: len(lines) // count + 1])]


def find_delimiter(lines: Sequence[str], among: str = _DELIMITERS) -> str:
    """Give the delimiter that cuts most lines into the same number of cells."""
    sample = sampled_lines(lines, 50)
    # Rows whose later cells are empty have tabs at their end only, but then their header has more.
    is_headed = any("\t" in line.strip() for line in sample[:3])
    if 2 * sum("\t" in (line if is_headed else line.strip()) for line in sample) >= len(sample):
        return "\t"
    return max(among, key=lambda delimiter: _agreement(sample, delimiter))


def _agreement(lines: Sequence[str], delimiter: str) -> float:
    widths: Counter[int] = Counter()
    for line in lines:
        with suppress(ValueError):
            widths[with_tabs(line, delimiter).count("\t") + 1] += 1
    del widths[1]
    # R writes a header that is one cell short.
    return max((count + min(widths[width - 1], 0.5) for width, count in widths.items()), default=0)


def _part_with_tabs(lines: PackedLines, delimiter: str) -> Any:
    """`with_tabs` for many lines at once, where their quotes can simply be dropped."""
    text, mark = lines.data.tobytes(), delimiter.encode()
    if delimiter == " " or (b'"' in text and not _has_idle_quotes(lines.data, mark[0])):
        return PackedLines.of([with_tabs(line, delimiter) for line in lines]).data
    if delimiter == "\t":
        return text.replace(b'"', b"")
    return text.replace(b'"', b"").translate(bytes.maketrans(b"\t" + mark, b" \t"))


def _has_idle_quotes(data: Any, delimiter: int) -> bool:
    """Whether each pair of quotes is around one whole cell, and no cell starts with a space."""
    is_end, quotes = (data == delimiter) | (data == LINE_END), np.flatnonzero(data == _QUOTE)
    if len(quotes) % 2 or data[0] == _SPACE or (is_end[:-1] & (data[1:] == _SPACE)).any():
        return False
    # Before the first byte, this looks at the last: a line end.
    if not (is_end[quotes[::2] - 1].all() and is_end[quotes[1::2] + 1].all()):
        return False
    return not np.logical_or.reduceat(is_end, quotes)[::2].any()


def with_tabs(line: str, delimiter: str) -> str:
    """Give the line's cells, unquoted and joined by tabs. Runs of spaces are one delimiter."""
    if delimiter == " ":
        line = line.strip()
    last_quote = line.rfind('"')
    if last_quote < 0:
        return _plain_with_tabs(line, delimiter)
    # Usually only the ids are quoted, and the csv module is too slow for all the numbers.
    if (
        line[0] == '"'
        and line.find('"', 1) == last_quote
        and line.startswith(delimiter, last_quote + 1)
    ):
        rest = _plain_with_tabs(line[last_quote + 2 :], delimiter)
        return line[1:last_quote].replace("\t", " ") + "\t" + rest
    end = line.find(delimiter, last_quote)
    quoted = line if end < 0 else line[:end]
    try:
        cells = next(csv.reader([quoted + "\n"], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"cannot be split into cells ({error})") from None
    if cells[-1].endswith("\n"):
        raise ValueError("opens a quote and does not close it")
    cells = [cell.replace("\t", " ") for cell in cells]
    return "\t".join(cells if end < 0 else [*cells, _plain_with_tabs(line[end + 1 :], delimiter)])


def _plain_with_tabs(text: str, delimiter: str) -> str:
    if delimiter == "\t":
        return text
    if delimiter == " ":
        return "\t".join(text.split())
    return text.replace("\t", " ").replace(delimiter, "\t")
