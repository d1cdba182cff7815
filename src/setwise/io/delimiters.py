"""Finding a table's delimiter, and rewriting its lines with tabs and without quotes."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

# In order of preference: a table with semicolons often has commas in its numbers.
_DELIMITERS = ";,| "
_CHARACTERS_TO_SAMPLE = 1_000_000


def spread(lines: Sequence[str], most: int = 300) -> list[str]:
    """Give the first lines and others from all over the file; fewer where lines are long."""
    if not lines:
        return []
    count = max(min(most, _CHARACTERS_TO_SAMPLE // (len(lines[len(lines) // 2]) + 1)), 4)
    return [*lines[:3], *lines[3 :: len(lines) // count + 1]]


def find_delimiter(lines: Sequence[str], among: str = _DELIMITERS) -> str:
    """Give the delimiter that cuts most lines into the same number of cells."""
    sample = spread(lines, 50)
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
