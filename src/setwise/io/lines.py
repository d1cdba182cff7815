"""A file's lines with their numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import NamedTuple

from setwise.io.delimiters import with_tabs
from setwise.io.text import PathLike, read_lines
from setwise.messages import note

# A line of only delimiters, dashes or backticks is empty.
_EMPTY = re.compile(r'[\s,;|"`-]*+$')
# A row can start with a spreadsheet's error code where its id should be.
COMMENT = re.compile(r' *"?#(?!N/A|NAME\?|REF!|VALUE!)|sep=.$')
_MOST_BREAKS_IN_A_CELL = 10


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Lines:
    """Two lists, because an object for each line would take longer than parsing a narrow table."""

    numbers: list[int]
    texts: list[str]

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Lines":
        listed = list(lines)
        return cls([line.number for line in listed], [line.text for line in listed])

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Line]:
        return map(Line, self.numbers, self.texts)

    def __getitem__(self, place: int) -> Line:
        return Line(self.numbers[place], self.texts[place])

    def __add__(self, other: "Lines") -> "Lines":
        return Lines(self.numbers + other.numbers, self.texts + other.texts)

    def part(self, start: int, stop: int | None = None) -> "Lines":
        return Lines(self.numbers[start:stop], self.texts[start:stop])

    def without(self, pattern: re.Pattern[str]) -> "Lines":
        if not (places := places_matching(pattern, self.texts)):
            return self
        is_kept = [True] * len(self)
        for place in places:
            is_kept[place] = False
        return Lines(list(compress(self.numbers, is_kept)), list(compress(self.texts, is_kept)))

    def with_tabs(self, name: str, delimiter: str) -> "Lines":
        """Unquote the cells, and put tabs between them."""
        texts = self.texts
        if delimiter == "\t" and not any('"' in text for text in texts):
            return self
        try:
            return Lines(self.numbers, [with_tabs(text, delimiter) for text in texts])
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


def places_matching(pattern: re.Pattern[str], texts: Sequence[str]) -> list[int]:
    return list(compress(count(), map(pattern.match, texts)))


def filled_lines(path: PathLike) -> Lines:
    texts = read_lines(path)
    return Lines(list(range(1, len(texts) + 1)), texts).without(_EMPTY)


def filled_cells(row: str) -> list[str]:
    return list(filter(None, map(str.strip, row.split("\t"))))


def split_line(name: str, line: Line, delimiter: str) -> Line:
    try:
        return Line(line.number, with_tabs(line.text, delimiter))
    except ValueError as error:
        raise ValueError(f"{name}, line {line.number} {error}") from None
