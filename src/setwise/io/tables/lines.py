"""A file's numbered lines, their delimiter, and their cells unquoted between tabs."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, count
from typing import NamedTuple

from setwise.io.text import PathLike, read_lines
from setwise.messages import note

# A line of only delimiters, dashes or backticks is empty.
_EMPTY = re.compile(r'[\s,;|"`-]*+$')
# A row can start with a spreadsheet's error code where its id should be.
COMMENT = re.compile(r' *"?#(?!N/A|NAME\?|REF!|VALUE!)|sep=.$')
_MOST_BREAKS_IN_A_CELL = 10

# In order of preference: a table with semicolons often has commas in its numbers.
_DELIMITERS = ";,| "
_CHARACTERS_TO_SAMPLE = 1_000_000


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Lines:
    """Two lists, because an object for each line would take longer than parsing a narrow table."""

    numbers: list[int]
    texts: list[str]

    @classmethod
    def of(cls, lines: Iterable[Line]) -> Lines:
        listed = list(lines)
        return cls([line.number for line in listed], [line.text for line in listed])

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Line]:
        return map(Line, self.numbers, self.texts, strict=True)

    def __getitem__(self, place: int) -> Line:
        return Line(self.numbers[place], self.texts[place])

    def __add__(self, other: Lines) -> Lines:
        return Lines(self.numbers + other.numbers, self.texts + other.texts)

    def part(self, start: int, stop: int | None = None) -> Lines:
        return Lines(self.numbers[start:stop], self.texts[start:stop])

    def without(self, pattern: re.Pattern[str]) -> Lines:
        if not (places := places_matching(pattern, self.texts)):
            return self
        is_kept = [True] * len(self)
        for place in places:
            is_kept[place] = False
        return Lines(list(compress(self.numbers, is_kept)), list(compress(self.texts, is_kept)))

    def with_tabs(self, name: str, delimiter: str) -> Lines:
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


def sampled_lines(lines: Sequence[str], most: int = 300) -> list[str]:
    """Give the first lines and others from all over the file; fewer where lines are long."""
    if not lines:
        return []
    count = max(min(most, _CHARACTERS_TO_SAMPLE // (len(lines[len(lines) // 2]) + 1)), 4)
    return [*lines[:3], *lines[3 :: len(lines) // count + 1]]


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
